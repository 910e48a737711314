// Spokesync: sends each form that posts to /forms/subscribe and is marked data-spokesync without
// leaving the page. The form still works if this never loads. All words come from the server.
(() => {
  "use strict";
  const ATTEMPTS = 5, TIMEOUT_MS = 15000, LONGEST_WAIT_MS = 60000, HASHES_AT_ONCE = 500;
  // What to say, by language, if the server could never be reached.
  const FAILED = {/* filled in by script.go */};
  const states = new WeakMap();
  let notes = 0;

  // A control named "reset" or "elements" hides the form's own member of that name, so members
  // are taken from the prototype.
  const get = (form, name) => Reflect.get(HTMLFormElement.prototype, name, form);
  const call = (form, name, ...args) => get(form, name).apply(form, args);
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const controls = (form, name) => [...get(form, "elements")].filter((control) => control.name?.toLowerCase().replace("[]", "") === name);
  const newKey = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");
  const isOurs = (form) => form instanceof HTMLFormElement && call(form, "hasAttribute", "data-spokesync");
  // Spokesync's own pages go on to the thanks page. One of them sends its form at once.
  const follows = (form) => ["follow", "send"].includes(get(form, "dataset").spokesync);

  // A live region is announced only if it was there before its text.
  function stateOf(form) {
    if (!states.has(form)) {
      if (!controls(form, "_gotcha").length) {
        call(form, "appendChild", make("input", { name: "_gotcha", tabIndex: -1, autocomplete: "off" })).style.display = "none";
      }
      const status = call(form, "querySelector", "[data-spokesync-status]") || call(form, "appendChild", make("p", { className: "spokesync-status" }));
      status.setAttribute("role", "status");
      status.setAttribute("aria-live", "polite");
      states.set(form, { status, asked: controls(form, "_asked")[0]?.value || "" });
    }
    return states.get(form);
  }

  // urlOf is that of a route beside the form's own, for the same site and language.
  function urlOf(form, route) {
    const action = new URL(get(form, "action")), url = new URL(route + action.search, action);
    const language = new FormData(form).get("language");
    if (language) url.searchParams.set("language", language);
    return url;
  }

  async function read(url) {
    const response = await fetch(url, { credentials: "omit", signal: AbortSignal.timeout?.(TIMEOUT_MS) });
    if (!response.ok) throw new Error(response.status);
    return response.json();
  }

  // prepare fetches the brand's settings, and begins on a proof while the visitor is still typing.
  function prepare(form) {
    const state = stateOf(form), url = urlOf(form, "settings").href;
    if (state.settingsURL === url) return;
    state.settingsURL = url;
    state.settings = read(url).then((settings) => {
      if (settings.challenge) state.proof ||= prove(form);
      return settings;
    }, () => {
      state.settingsURL = null;
      return {};
    });
  }

  // prove solves an ALTCHA challenge: it finds the number that gives a hash. It returns "" if it cannot.
  async function prove(form) {
    try {
      const { maxNumber, ...challenge } = await read(urlOf(form, "challenge"));
      const wanted = challenge.challenge.match(/../g).map((hex) => parseInt(hex, 16)), encoder = new TextEncoder();
      for (let first = 0; first <= maxNumber; first += HASHES_AT_ONCE) {
        const hashes = await Promise.all(Array.from({ length: HASHES_AT_ONCE },
          (_, i) => crypto.subtle.digest("SHA-256", encoder.encode(challenge.salt + (first + i)))));
        const found = hashes.findIndex((hash) => new Uint8Array(hash).every((byte, i) => byte === wanted[i]));
        if (found >= 0) return btoa(JSON.stringify({ ...challenge, number: first + found }));
      }
    } catch {
      // The sign-up goes without, and its answer says what is missing.
    }
    return "";
  }

  function bodyOf(form, button) {
    const body = new URLSearchParams([...new FormData(form, button)].filter(([, value]) => typeof value === "string"));
    body.append("page_url", location.origin + location.pathname);
    body.set("_asked", stateOf(form).asked);
    if (get(form, "dataset").analytics === "true") body.append("analytics", "true");
    const allowed = [...body].some(([name, value]) => /^(choices[.[])?analytics(Attribution)?]?$/i.test(name) && !/^(|0|false|off|n|no|nein|non|nee|n[ãa]o)$/i.test(value));
    if (allowed) {
      // A long value would have the whole sign-up refused.
      for (const [name, value] of new URLSearchParams(location.search)) if (name.startsWith("utm_")) body.append(name, value.slice(0, 150));
      const cookie = document.cookie.match(/(?:^|; )hubspotutk=(\w{1,100})/);
      if (cookie) body.append("attribution.hutk", cookie[1]);
    }
    return body.toString();
  }

  // Every attempt has the same key, so one whose answer was lost is not counted twice. Our own
  // pages send none: they stand in for a plain form, whose repeats the server knows by their content.
  async function send(form, state) {
    const key = follows(form) ? {} : { "Idempotency-Key": state.key };
    for (let attempt = 1; ; attempt++) {
      let answer = { ok: false }, wait = 250 * 2 ** attempt * (1 + Math.random() / 2);
      try {
        const proof = await state.proof;
        const response = await fetch(get(form, "action"), {
          method: "POST", body: state.body + (proof ? "&altcha=" + encodeURIComponent(proof) : ""),
          credentials: "omit", signal: AbortSignal.timeout?.(TIMEOUT_MS),
          headers: { Accept: "application/json", "Content-Type": "application/x-www-form-urlencoded", ...key },
        });
        wait = Math.max(wait, 1000 * response.headers.get("Retry-After") || 0);
        answer = await response.json();
        answer.ok = response.ok && !answer.code;
        if (answer.code === "challenge_required" && crypto.subtle) {
          // The proof has expired while the visitor typed, or there was none.
          state.proof = prove(form);
          wait = 0;
        } else if (response.status < 500 && response.status !== 429) {
          return answer;
        }
      } catch {
        // No answer, or none of ours: try again.
      }
      if (attempt === ATTEMPTS || wait > LONGEST_WAIT_MS) return answer;
      await new Promise((resume) => setTimeout(resume, wait));
    }
  }

  function clearNotes(form) {
    for (const note of call(form, "querySelectorAll", "[data-spokesync-note]")) {
      for (const control of get(form, "elements")) {
        const described = (control.getAttribute("aria-describedby") || "").split(" ");
        if (!note.id || !described.includes(note.id)) continue;
        control.removeAttribute("aria-invalid");
        control.setAttribute("aria-describedby", described.filter((id) => id !== note.id).join(" "));
      }
      note.remove();
    }
  }

  // markFields puts a note at each field that the answer names. It reports whether it found them all.
  function markFields(form, answer) {
    const marked = Object.entries(answer.notes || {}).map(([name, text]) => {
      const fields = controls(form, name).filter((control) => !["hidden", "submit"].includes(control.type));
      if (!fields.length) return null;
      const correction = name === "email" ? answer.correction : null;
      const note = make("p", { id: `spokesync-note-${++notes}`, className: correction?.question ? "spokesync-question" : "spokesync-error", textContent: text });
      note.setAttribute("data-spokesync-note", "");
      if (correction) offer(form, fields[0], note, correction);
      // Boxes that share a name share a note, after the last of them.
      (fields.at(-1).closest("label") || fields.at(-1)).after(note);
      for (const field of fields) {
        if (!correction?.question) field.setAttribute("aria-invalid", "true");
        field.setAttribute("aria-describedby", `${field.getAttribute("aria-describedby") || ""} ${note.id}`.trim());
      }
      return fields[0];
    });
    [...get(form, "elements")].find((control) => marked.includes(control))?.focus();
    return marked.length > 0 && marked.every(Boolean);
  }

  // offer adds the button that takes a corrected address, and sends the form as it was sent before.
  function offer(form, field, note, correction) {
    const state = stateOf(form);
    note.append(" ", make("button", {
      type: "button", textContent: correction.button,
      onclick() {
        field.value = correction.address;
        field.focus();
        call(form, "requestSubmit", state.button?.isConnected ? state.button : null);
      },
    }));
  }

  function failedText(form) {
    const language = urlOf(form, "").searchParams.get("language") || call(form, "closest", "[lang]")?.getAttribute("lang") || "";
    return FAILED[language.slice(0, 2).toLowerCase()] || FAILED.en;
  }

  // sendPlain posts a body as a plain form would. It makes a form of its own, since the site's may
  // have changed since it was read, and may be sent again.
  function sendPlain(action, body) {
    const plain = make("form", { action, method: "post", target: "_top", acceptCharset: "utf-8", hidden: true });
    for (const [name, value] of new URLSearchParams(body)) call(plain, "appendChild", make("input", { type: "hidden", name, value }));
    call(document.body.appendChild(plain), "submit");
  }

  async function submit(form, button) {
    const state = stateOf(form), own = get(form, "dataset");
    if (state.busy) return;
    const body = bodyOf(form, button);
    if (body !== state.body) Object.assign(state, { body, key: newKey() });
    Object.assign(state, { busy: true, button });
    // The note that is about to go may hold the button that was pressed.
    if (button?.name === "_use") controls(form, "email")[0].value = button.value;
    clearNotes(form);
    prepare(form);
    state.status.textContent = own.sending || "…";
    const settings = await state.settings;
    state.status.textContent = own.sending || settings.sending || "…";

    const answer = await send(form, state);
    state.busy = false;
    if (answer.code === "challenge_required" && !crypto.subtle && (!follows(form) || top !== self)) {
      // A page without HTTPS cannot make a proof, nor can a frame in one. Sent as a plain form, it gets a page that can.
      return sendPlain(get(form, "action"), body);
    }
    if (answer.ok && follows(form)) return location.replace(answer.next);
    if (answer.correction) state.asked = controls(form, "email")[0]?.value.trim() || "";
    if (answer.ok) {
      Object.assign(state, { body: null, proof: null, asked: "" });
      call(form, "reset");
      state.status.textContent = (answer.confirm && own.confirm) || own.thanks || answer.message;
    } else if (markFields(form, answer)) {
      state.status.textContent = own.invalid || answer.summary;
    } else {
      // A question must be seen, or the visitor would not know that sending again is an answer.
      state.status.textContent = (answer.code !== "likely_slip" && own.failed) || answer.message || settings.failed || failedText(form);
    }
    const ending = answer.ok ? "accepted" : answer.code === "likely_slip" ? "question" : "failed";
    call(form, "dispatchEvent", new CustomEvent("spokesync:" + ending, { bubbles: true, detail: answer }));
  }

  document.addEventListener("submit", (event) => {
    if (!isOurs(event.target) || event.defaultPrevented) return;
    event.preventDefault();
    submit(event.target, event.submitter);
  });
  document.addEventListener("focusin", (event) => isOurs(event.target.form) && prepare(event.target.form));

  function start() {
    for (const form of document.querySelectorAll("form[data-spokesync]")) {
      stateOf(form);
      if (get(form, "dataset").spokesync === "send") submit(form);
    }
  }
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
