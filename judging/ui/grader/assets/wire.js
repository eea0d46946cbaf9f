// Hands each of the server's replies to the desk, with the means to send the next request.
export default function ({ data, setStateValue }) {
  // Kept on the window too, since the desk may be mounted later.
  window.diffsetWire = { ...data, send: (request) => setStateValue("request", request) };
  window.dispatchEvent(new Event("diffset:reply"));
}
