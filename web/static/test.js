// Each question of a test has an address of its own, so Back leads to the question before, as it was answered.

history.replaceState(null, "", document.querySelector("[data-address]").dataset.address);

// On Back the browser shows its own copy of the page, which is from before the answer.
addEventListener("pageshow", (event) => {
  if (event.persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward") location.reload();
});
