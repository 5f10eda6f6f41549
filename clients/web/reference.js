// The API reference: Swagger UI, with the service's token on every request that it makes.

/** The token from the address or from the dashboard. It is taken out of the address, so no bookmark holds it. */
function knownToken() {
  const [inHash, inQuery] = [location.hash, location.search].map((part) => new URLSearchParams(part.slice(1)).get("token"));
  if (inHash || inQuery) history.replaceState(null, "", location.pathname);
  return inHash || inQuery || sessionStorage.getItem("rewp.token");
}

const headers = (token) => (token ? { Authorization: `Bearer ${token.replace(/[^!-~]/g, "")}` } : {});

async function show() {
  let token = knownToken();
  let answer = await fetch("/openapi.json", { headers: headers(token) });
  while (!answer.ok) {
    token = prompt("This service asks for its token. It is in the address that “rewp serve” printed, or in REWP_TOKEN.");
    if (token === null) throw new Error("The reference needs the service’s token. Reload the page to enter it.");
    answer = await fetch("/openapi.json", { headers: headers(token) });
  }
  if (token) sessionStorage.setItem("rewp.token", token);
  SwaggerUIBundle({
    dom_id: "#reference",
    spec: await answer.json(),
    requestInterceptor: (request) => ({ ...request, headers: { ...headers(token), ...request.headers } }),
  });
}

show().catch((error) => (document.getElementById("reference").textContent = error.message));
