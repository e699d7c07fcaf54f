// A real authorization server, with a login page that takes any name and controls under /test/.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [library, publicUrl] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(library));
const { createHash } = await import("node:crypto");

const server = http.createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const hash = createHash("sha256").update(issuer).digest("hex").slice(0, 32);

const provider = new Provider(issuer, {
  clients: [
    {
      client_id: "registered",
      client_secret: "made-up-registered-secret",
      redirect_uris: [`${publicUrl}/oauth/${hash}/callback`],
      grant_types: ["authorization_code", "refresh_token"],
    },
    { client_id: "tracker", client_secret: "tracker", grant_types: [], response_types: [] },
  ],
  cookies: { keys: ["made-up-cookie-key"] },
  scopes: ["openid", "offline_access", "read", "write"],
  rotateRefreshToken: true, // Using one twice ends the whole grant.
  pkce: { required: () => true },
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    revocation: { enabled: true },
    introspection: { enabled: true, allowedPolicy: () => true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "read write" }),
    },
  },
});

const seen = { access: [], refresh: [], grants: [], registered: 0, refused: 0, waiting: 0 };
let outage = null;
let gate = null;
provider.on("access_token.saved", (token) => seen.access.push(token.jti));
provider.on("refresh_token.saved", (token) => seen.refresh.push(token.jti));
provider.on("grant.success", (ctx) => seen.grants.push(ctx.oidc.params.grant_type));
provider.on("grant.error", () => seen.refused++);
provider.on("registration_create.success", () => seen.registered++);

async function destroy(kind, values) {
  for (const value of values) await (await kind.find(value))?.destroy();
}

async function live(kind, values) {
  const found = await Promise.all(values.map((value) => kind.find(value)));
  return found.filter((token) => token && !token.consumed).map((token) => token.accountId);
}

const controls = {
  seen: async () => ({ ...seen, signed_in: await live(provider.RefreshToken, seen.refresh) }),
  expire: () => destroy(provider.AccessToken, seen.access),
  revoke: async () => {
    await destroy(provider.AccessToken, seen.access);
    await destroy(provider.RefreshToken, seen.refresh);
  },
  down: () => void (outage = 503),
  hold: () => void (gate = new EventTarget()),
  up: () => {
    gate?.dispatchEvent(new Event("open"));
    outage = gate = null;
  },
};

async function logIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("content-type", "text/html");
    return response.end('<form method="post"><input name="account"><button>Allow</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", async (request, response) => {
  const [, first, second] = request.url.split("/");
  if (first === "test") return response.end(JSON.stringify((await controls[second]()) ?? null));
  if (first === "interaction") return logIn(request, response);
  if (first === "token" && second !== "introspection") {
    if (outage) return response.writeHead(outage).end();
    if (gate) {
      seen.waiting++;
      await once(gate, "open");
    }
  }
  serve(request, response);
});
console.log(`ready ${issuer}`);
