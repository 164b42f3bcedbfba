// Forms with data-steps: a button first asks for what it lacks, Enter goes on, and a double press counts once.

const DOUBLE_PRESS_MS = 600;
const PRESS = "sonoforge-press";

function recentPress() {
  const last = JSON.parse(sessionStorage.getItem(PRESS));
  return last && Date.now() - last.at < DOUBLE_PRESS_MS ? last.button : null;
}

// The second press may land on the next page, whose question nobody has read.
function isSecondPress(button) {
  const name = button.dataset.press ?? button.value;
  if (recentPress() === name) return true;
  sessionStorage.setItem(PRESS, JSON.stringify({ button: name, at: Date.now() }));
  return false;
}

// A double click's second half may hit anything there, since that page is laid out otherwise.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !recentPress()) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("click", ignoreSecondClick, { capture: true });

for (const form of document.querySelectorAll("form[data-steps]")) {
  const { reviewer, note } = form.elements;
  const hint = form.querySelector(".hint");
  let waiting = null;

  function ask(button, field, text) {
    waiting = button;
    hint.textContent = text;
    field.focus();
  }

  form.addEventListener("click", (event) => {
    const button = event.target.closest("button:not([type=button])");
    if (!button) return;
    if (reviewer && !reviewer.value.trim()) ask(button, reviewer, "Type your name, then press Enter.");
    else if (button.dataset.needs && !note.value.trim()) ask(button, note, button.dataset.needs);
    else if (!isSecondPress(button)) return;
    event.preventDefault();
  });

  // One slip of a finger must not call an answer wrong.
  form.addEventListener("shortcut", (event) => {
    if (!event.target.dataset.confirm) return;
    event.preventDefault();
    ask(event.target, note, event.target.dataset.confirm);
  });

  form.addEventListener("keydown", (event) => {
    const field = event.target;
    if (event.key === "Escape" && hint) [waiting, hint.textContent] = [null, ""];
    if (event.key !== "Enter" || event.isComposing || !field.matches("input, textarea, select")) return;
    event.preventDefault();
    if (event.repeat) return;
    const isCorrection = field.closest(".editor") || (field === note && form.matches(".corrected"));
    const usual = field === note && note.value.trim() && form.querySelector("[data-enter]");
    const button = isCorrection ? form.querySelector("[value=edit]") : waiting || usual;
    waiting = null;
    if (button) return button.click();
    if (field === reviewer && !reviewer.value.trim()) return;
    hint.textContent = hint.dataset.ready;
    form.querySelector(".choices").focus();
  });
}
