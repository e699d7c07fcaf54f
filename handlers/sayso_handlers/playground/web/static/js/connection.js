// Snapshots come down a WebSocket. What a person does goes up as a POST.

import { store } from "./store.js";

let socket;

export function connect({ onSnapshot, onOnline }) {
  socket = new WebSocket(`ws://${location.host}/live`);
  socket.onopen = () => {
    onOnline(true);
    watchPlace();
  };
  socket.onmessage = ({ data }) => onSnapshot(JSON.parse(data));
  socket.onclose = () => {
    onOnline(false);
    setTimeout(connect, 1000, { onSnapshot, onOnline });
  };
}

export function watchPlace() {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(store.place));
}

/** Do something as the current person. A failure throws an error whose message can be shown. */
export async function perform(action, fields = {}) {
  const body = JSON.stringify({ user: store.place.user, ...fields });
  const response = await fetch(`/do/${action}`, { method: "POST", body }).catch(() => {
    throw new Error("The playground is not answering.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function upload(file, fields) {
  const address = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
  return perform("upload", { name: file.name, data: address.split(",").at(-1), ...fields });
}
