// The page's address says who is looking, and at what: /?as=U1&place=C2&thread=3.4

export const opened = Object.fromEntries(new URLSearchParams(location.search));

const asPerson = new URLSearchParams({ as: opened.as ?? "" });
export const socketAddress = `ws://${location.host}/socket?${asPerson}`;
export const fileAddress = (id) => `/files/${id}?${asPerson}`;

function addressWith(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.href;
}

export function rememberPlace(place, thread) {
  const address = addressWith({ place, thread });
  if (address !== location.href) history.replaceState(null, "", address);
}

/** Load the page anew, so that nothing of the previous person's screen is kept. */
export const switchTo = (personId) => location.assign(addressWith({ as: personId }));
