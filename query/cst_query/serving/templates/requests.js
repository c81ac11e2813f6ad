// Asking the server. A failure is an error whose message can be shown.

const TIMEOUT = 10; // seconds

export async function post(path, body, signal) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), 1000 * TIMEOUT);
  let response, text;
  try {
    response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.any([timeout.signal, signal].filter(Boolean)),
      keepalive: path === "labels", // it is sent even if the page is closed at once
    });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    const failure = timeout.signal.aborted ? `has not answered in ${TIMEOUT} seconds` : "does not answer";
    throw new Error(`The server ${failure}. Is \`cst serve\` still running?`);
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return text;
  const ours = response.headers.get("Content-Type") === "application/json"; // else it is a proxy's page
  throw new Error((ours && JSON.parse(text).detail) || `The server failed with status ${response.status}.`);
}
