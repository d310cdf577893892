// Requests to the objnav that serves the page. A failure throws an Error whose message is fit to show.

async function request(path, options, retries = 0) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    // A browser drops its requests whenever the machine's network changes, as when a container starts.
    if (retries) return request(path, options, retries - 1);
    throw new Error("No answer from objnav. Check that it is still running.");
  }
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The request for ${path} failed with status ${response.status}.`);
}

export const get = (path) => request(path, { cache: "no-store" }, 2);
export const post = (path, body = {}) => request(path, { method: "POST", body: JSON.stringify(body) });

// Calls `task` again `delay()` ms after each call ends, while the tab is visible.
// Gives a function that skips the wait.
export function poll(task, delay) {
  let wake = () => {};
  let isWanted = false;
  (async () => {
    for (;;) {
      isWanted = false;
      if (!document.hidden) await task();
      if (!isWanted) await new Promise((resolve) => setTimeout((wake = resolve), delay()));
    }
  })();
  return () => {
    isWanted = true;
    wake();
  };
}
