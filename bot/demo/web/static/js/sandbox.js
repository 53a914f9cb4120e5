// The page's one link to the server.

export const setting = await (await fetch("/setting")).json();

export function say(key, values = {}) {
  return setting.phrases[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** Rejects with an error whose message is fit to show. */
export async function post(path, body) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error(say("offline"));
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** `onNews` gets the parts of the scene that have changed, and at first all of them. */
export function follow(onNews, onLost) {
  const events = new EventSource("/events");
  events.onmessage = (event) => onNews(JSON.parse(event.data));
  events.onerror = () => {
    onLost();
    // Whatever answers next may be another demo, with other words and the same message ids.
    events.onopen = () => location.reload();
  };
}
