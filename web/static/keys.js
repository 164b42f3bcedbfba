// An element with data-key is used by pressing that key. Escape leaves a field, so that keys work again.

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (event.target.matches("input:not([type=radio]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  const isFolded = (each) => each.closest("details:not([open]) > :not(summary)");
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key && !isFolded(each));
  if (!target) return;
  event.preventDefault();
  target.focus();
  if (target.matches("summary")) {
    target.parentElement.open = true;
    const first = target.parentElement.querySelector("[name=answer], [data-first], [name=start]");
    first.focus();
    first.setSelectionRange?.(first.value.length, first.value.length);
  } else if (target.dispatchEvent(new Event("shortcut", { bubbles: true, cancelable: true }))) {
    target.click();
  }
});
