// The open thread's latest run, step by step.

import { $, followEnd, h, sync } from "../dom.js";
import { nameOf } from "../store.js";

const words = (name) => String(name).replaceAll("_", " ");
const sentence = (name) => words(name).replace(/^./, (first) => first.toUpperCase());
const by = (actor) => (actor ? ` by ${nameOf(actor)}` : "");
// A hand-over is no failure.
const toneOf = (stopReason) => ({ done: "good", escalated: "waiting" })[stopReason] ?? "bad";

// Each gives [title, detail, tone].
const STEPS = {
  run_started: ({ actor }) => [`Started${by(actor)}`],
  heard: ({ actor, text }) =>
    actor ? [`Heard ${nameOf(actor)}`] : ["Took the admins’ instructions", text],
  budget_warning: ({ budget, usd }) => ["Warned the admins", `${budget} is $${usd}`, "waiting"],
  budget_extended: ({ actor, budget, usd }) => [`$${usd} more allowed${by(actor)}`, budget, "good"],
  turn: ({ number, calls }) => [`Model turn ${number}`, calls.join(", ")],
  card_raised: ({ line }) => ["Asked for approval", line, "waiting"],
  signed: ({ actor, revision }) => [`Signed${by(actor)}`, revision > 1 && `Revision ${revision}`],
  edited: ({ actor, after }) => [`Edited${by(actor)}`, JSON.stringify(after)],
  grant_given: ({ actor, extent }) => [`Granted${by(actor)}`, sentence(extent)],
  escalated: () => ["Waited long enough to escalate", null, "waiting"],
  wait_closed: ({ wait, state, actor }) => [
    `${sentence(state)}${by(actor)}`,
    !actor && wait,
    ["approved", "answered"].includes(state) ? "good" : "bad",
  ],
  call_started: ({ line, attempt }) => [attempt > 1 ? `Attempt ${attempt}` : "Tool started", line],
  call_settled: ({ outcome, line }) => [
    outcome === "unknown" ? "Outcome unknown" : `Tool ${outcome}`,
    line,
    outcome === "succeeded" ? "good" : "bad",
  ],
  job_started: ({ line }) => ["Waiting for it to end", line, "waiting"],
  undo_changed: ({ actor, line, state }) => [
    `Undo ${state}${by(actor)}`,
    line,
    { done: "good", overdue: "bad" }[state],
  ],
  tool_raised: ({ tool }) => ["Tool raised an exception", tool, "bad"],
  refused: ({ actor, input }) => [`Refused ${nameOf(actor)}’s ${input}`, null, "bad"],
  keyword: ({ pattern }) => ["A keyword matched", pattern],
  reviewed: ({ verdict, confidence, reason }) =>
    verdict
      ? [
          `Reviewer: ${verdict}, ${Math.round(confidence * 100)}% sure`,
          reason,
          verdict === "accept" ? "good" : "waiting",
        ]
      : ["The review failed", null, "bad"],
  verdict: ({ ruling, reason, calls }) => [
    `Verdict on ${calls.join(", ")}: ${ruling}`,
    reason,
    ruling === "stop" ? "bad" : "waiting",
  ],
  compacted: ({ messages }) => ["Compacted", `${messages} messages became a summary.`],
  result_read: ({ outcome, line }) => [
    line ? "Read a stored result" : "Made a judgment",
    outcome === "succeeded" ? line : outcome,
    outcome === "succeeded" ? "good" : "bad",
  ],
  web_search: ({ arguments: { query } }) => ["Searched the web", query],
  debug: ({ actor, on }) => [`Debug turned ${on ? "on" : "off"}${by(actor)}`],
  fell_back: ({ model }) => ["The model declined", `${model} answers from here on.`],
  model_failed: ({ problem }) => ["The model failed", problem, "bad"],
  run_finished: ({ stop_reason, detail, actor }) => [
    `Finished${by(actor)}`,
    detail,
    toneOf(stop_reason),
  ],
};

function anyStep({ kind, at, actor, traceback, ...rest }) {
  const detail = Object.entries(rest).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [`${sentence(kind)}${by(actor)}`, detail.join(" ")];
}

const jumpToEnd = followEnd($("#run .scroller"));
let shownId;

export function drawRun({ place, run }) {
  const advice = place.thread ? "No run in this thread." : "Open a thread to follow its run here.";
  sync($("#run .summary"), [
    {
      key: "title",
      data: run?.id,
      draw: () => h("h3", "Run ", run && h("small", run.id.slice(0, 8))),
    },
    !run && { key: "advice", data: advice, draw: () => h("p.quiet", advice) },
    run && { key: "facts", data: { ...run, events: null }, draw: () => facts(run) },
    run && { key: "state", data: run.working_state, draw: () => workingState(run.working_state) },
  ]);
  sync($("#run .steps"), steps(run?.events ?? []));
  if (shownId !== run?.id) jumpToEnd();
  shownId = run?.id;
}

function facts({ status, stop_reason, turns, usage, origin, cost_usd }) {
  const ending = toneOf(stop_reason);
  const tokens = Object.values(usage).reduce((sum, count) => sum + count, 0);
  const fact = (name, value) => h("div", h("dt", name), h("dd", value));
  return h(
    "dl.facts",
    fact("State", h(`span.pill.${status}`, status)),
    fact("Stop reason", stop_reason ? h(`span.pill.${ending}`, words(stop_reason)) : "–"),
    fact("Turns", turns),
    fact("Origin", origin),
    fact("Tokens", tokens.toLocaleString()),
    fact("Cost", `$${cost_usd.toFixed(4)}`),
  );
}

function workingState({ phase, plan, steps_done, accepted, gaps, critique }) {
  const checklist = plan.map((step, at) => `${at < steps_done ? "✓" : "○"} ${step}`);
  const parts = Object.entries({
    // Any other phase is the run's state, which the facts show.
    Phase: ["waiting", "finished"].includes(phase) ? [] : [phase],
    Plan: checklist,
    Settled: accepted,
    "Still open": gaps,
    Critique: critique ? [critique] : [],
  }).filter(([, lines]) => lines.length);
  return h(
    "dl.working-state",
    { "aria-label": "Working state", tabindex: 0 },
    parts.flatMap(([name, lines]) => [h("dt", name), ...lines.map((line) => h("dd", line))]),
  );
}

/** A transition is a label on the step that led to it, and a call's end replaces its start. */
function steps(events) {
  const rows = [];
  const reads = []; // A read's end is recorded as a judgment is, and neither has its call's line.
  for (let event of events) {
    if (event.kind === "call_started" && ["query", "read_result"].includes(event.tool))
      reads.push(event.line);
    if (event.kind === "result_read") event = { ...event, line: reads.shift() };
    const last = rows.at(-1)?.event;
    const isEnd = ["call_settled", "result_read"].includes(event.kind);
    if (isEnd && last?.kind === "call_started" && last.line === event.line) rows.pop();
    if (event.kind !== "transition") rows.push({ event, transitions: [] });
    else rows.at(-1)?.transitions.push(event.name);
  }
  return rows.map((row, key) => ({ key, data: row, draw: () => step(row) }));
}

function step({ event, transitions }) {
  const [title, detail, tone = "plain"] = (STEPS[event.kind] ?? anyStep)(event);
  return h(
    `li.${tone}`,
    { title: new Date(event.at).toLocaleTimeString() },
    h(
      "div",
      h("span", title),
      transitions.map((name) => h("span.tag", name)),
    ),
    detail ? h("small", detail) : null,
    event.traceback && h("pre", { tabindex: 0 }, event.traceback),
  );
}
