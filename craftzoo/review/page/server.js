// Requests to the server. The token is in the page's path, so relative addresses carry it.

const GONE = "The server does not answer. Your saved edits are safe. Run craftzoo review again, and open its new address.";

export const address = (name, values = {}) => `api/${name}?${new URLSearchParams(values)}`;

async function request(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(GONE)));
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

export const get = async (name, values) => (await request(address(name, values))).json();

export const getBytes = async (name, values) => (await request(address(name, values))).arrayBuffer();

export async function post(name, values) {
  const options = { method: "POST", body: JSON.stringify(values) };
  return (await request(address(name), options)).json();
}
