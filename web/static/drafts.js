// What is typed into a form with data-draft stays in this tab until the app has stored it. A field's
// data-shown is what it holds when nothing has been typed.

const DRAFTS = "sonoforge-drafts";
const SENT = "sonoforge-sent";
const NAME = "sonoforge-name";
const drafts = JSON.parse(sessionStorage.getItem(DRAFTS) ?? "{}");
const saveDrafts = () => sessionStorage.setItem(DRAFTS, JSON.stringify(drafts));
const read = (field, text) => (field.type === "number" && text ? Number(text) : text.trim());
const isTypedIn = (field) => read(field, field.value) !== read(field, field.dataset.shown);

// The app redirects a form that it has stored, and only such a one.
const arrival = performance.getEntriesByType("navigation")[0];
if (arrival?.redirectCount && arrival.type !== "back_forward" && /[?&](done|was)=/.test(arrival.name)) {
  delete drafts[sessionStorage.getItem(SENT)];
  saveDrafts();
}
sessionStorage.removeItem(SENT);

// Back and Reload then ask for this page, and neither send a form again nor come to the next question.
history.replaceState(null, "", document.body.dataset.address ?? location.href);
window.addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const form of document.querySelectorAll("form[data-draft]")) {
  const [key, fields] = [form.dataset.draft, [...form.querySelectorAll("[data-shown]")]];
  const editors = [...form.querySelectorAll(".editor")];

  function keep() {
    const texts = fields.map((field) => (isTypedIn(field) ? field.value : null));
    if (texts.every((text) => text === null)) delete drafts[key];
    else drafts[key] = { texts, title: form.dataset.title, address: location.pathname + location.search };
    saveDrafts();
    for (const editor of editors) editor.classList.toggle("corrected", fields.some((field) => editor.contains(field) && isTypedIn(field)));
    form.classList.toggle("corrected", editors.some((editor) => editor.matches(".corrected")));
  }

  drafts[key]?.texts.forEach((text, place) => text !== null && fields[place] && (fields[place].value = text));
  keep();
  for (const editor of form.querySelectorAll("details.corrected")) editor.open = true;
  form.addEventListener("input", keep);
  form.addEventListener("submit", (event) => event.defaultPrevented || sessionStorage.setItem(SENT, key));
  form.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-discard]")) return;
    const editor = target.closest(".editor") ?? editors[0];
    for (const field of fields) if (editor.contains(field)) field.value = field.dataset.shown;
    form.dispatchEvent(new Event("input"));
    form.querySelector(".choices").focus();
    document.querySelector("[role=alert]")?.remove();
  });
}

// A name that was typed, but not sent yet, is offered on the next page too.
for (const field of document.querySelectorAll("input[name=reviewer]:not([type=hidden])")) {
  field.value ||= sessionStorage.getItem(NAME) ?? "";
  field.addEventListener("input", () => sessionStorage.setItem(NAME, field.value));
}

const reminder = document.getElementById("drafts");
for (const [key, { title, address }] of reminder ? Object.entries(drafts) : []) {
  if (!title || [...document.forms].some((form) => form.dataset.draft === key)) continue;
  reminder.append(" ", Object.assign(document.createElement("a"), { href: address, textContent: title }));
  reminder.hidden = false;
}
