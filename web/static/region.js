// Dragging over the frame fills in the rectangle's sides, and typing them redraws it.

const canvas = document.querySelector(".frame svg");
const fields = document.querySelector("#region form[data-draft]")?.elements;
const attributes = { x: "x", y: "y", w: "width", h: "height" };

function draw() {
  for (const [side, name] of Object.entries(attributes)) {
    canvas.querySelector(".drawn").setAttribute(name, Math.max(fields[side].valueAsNumber || 0, 0));
  }
}

function place(event) {
  const box = canvas.getBoundingClientRect();
  const percent = (offset, size) => Math.round(Math.min(Math.max(offset / size, 0), 1) * 1000) / 10;
  return [percent(event.clientX - box.left, box.width), percent(event.clientY - box.top, box.height)];
}

if (canvas) {
  let corner = null;
  canvas.addEventListener("pointerdown", (event) => {
    corner = place(event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("lostpointercapture", () => (corner = null));
  canvas.addEventListener("pointermove", (event) => {
    if (!corner) return;
    const [x, y] = place(event);
    const sides = { x: Math.min(x, corner[0]), y: Math.min(y, corner[1]), w: Math.abs(x - corner[0]), h: Math.abs(y - corner[1]) };
    // A click that slips must not replace the rectangle with a speck.
    if (sides.w < 2 || sides.h < 2) return;
    for (const [side, value] of Object.entries(sides)) fields[side].value = value.toFixed(1);
    fields.x.dispatchEvent(new Event("input", { bubbles: true }));
  });
  fields.x.form.addEventListener("input", draw);
  draw();
}
