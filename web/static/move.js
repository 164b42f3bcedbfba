// Moving a clip's start and end while watching the footage around it. Times are the source's, not the player's.

function startMover(mover, video) {
  const [from, until] = [Number(mover.dataset.from), Number(mover.dataset.until)];
  const fields = mover.closest("form").elements;
  const [strip, length] = [mover.querySelector(".strip"), mover.querySelector(".length")];
  const now = () => from + video.currentTime;
  const seek = (time) => (video.currentTime = Math.min(Math.max(time, from), until) - from);
  const share = (seconds) => `${(100 * seconds) / (until - from)}%`;
  let stopAt = null;

  function clock(seconds) {
    const hundredths = Math.round(seconds * 100);
    return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
  }

  // NaN for the rarer ways to write a time, which only the app reads.
  function read(field) {
    const parts = field.value.replace(",", ".").split(":");
    return parts.reduce((seconds, part) => 60 * seconds + (part.trim() ? Number(part) : NaN), 0);
  }

  function drawClip() {
    const [start, end] = [read(fields.start), read(fields.end)];
    const isClip = end > start;
    strip.querySelector(".chosen").setAttribute("x", share(isClip ? start - from : 0));
    strip.querySelector(".chosen").setAttribute("width", share(isClip ? end - start : 0));
    mover.querySelector("[data-replay]").disabled = !(isClip && start < until && end > from);
    length.textContent = isClip ? `It lasts ${(end - start).toFixed(2)} s.` : end <= start ? "The end must come after the start." : "";
    if (isClip && (start < from - 0.01 || end > until + 0.01)) length.append(" It reaches beyond the footage above.");
  }

  // The player tells its time only four times a second, which would overshoot the end.
  function follow() {
    if (stopAt !== null && now() >= stopAt) {
      video.pause();
      seek(stopAt);
      stopAt = null;
    }
    for (const end of ["x1", "x2"]) strip.querySelector(".playhead").setAttribute(end, share(video.currentTime));
    mover.querySelector(".now").textContent = clock(now());
  }

  function followWhilePlaying() {
    follow();
    if (!video.paused) requestAnimationFrame(followWhilePlaying);
  }

  // The footage is cut only for those who open the editor.
  function load() {
    if (!mover.open || video.preload !== "none") return;
    video.preload = "auto";
    seek(read(fields.start) || from);
  }

  mover.addEventListener("click", (event) => {
    const { take, step, replay } = event.target.closest("button")?.dataset ?? {};
    if (take) {
      fields[take].value = clock(now());
      fields[take].dispatchEvent(new Event("input", { bubbles: true }));
    } else if (step) {
      video.pause();
      seek(now() + Number(step));
    } else if (replay !== undefined) {
      seek(read(fields.start));
      stopAt = read(fields.end);
      video.play().catch((error) => error.name === "AbortError" || Promise.reject(error));
    }
  });

  // A key leaves the focus on the player, where Space plays, the arrows seek and Enter saves.
  mover.addEventListener("shortcut", () => video.focus());
  video.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (!event.repeat && mover.matches(".corrected")) mover.querySelector("[value=edit]").click();
  }, { capture: true });

  strip.addEventListener("click", (event) => {
    const box = strip.getBoundingClientRect();
    stopAt = null;
    seek(from + ((event.clientX - box.left) / box.width) * (until - from));
  });
  video.addEventListener("play", followWhilePlaying);
  video.addEventListener("timeupdate", follow);
  video.addEventListener("pause", () => video.paused && (stopAt = null));
  mover.addEventListener("toggle", () => (mover.open ? load() : video.pause()));
  fields.start.form.addEventListener("input", drawClip);
  drawClip();
  load();
}

const footage = document.querySelector("#move video");
if (footage) startMover(document.getElementById("move"), footage);
