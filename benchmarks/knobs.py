"""A simulated scanner: it plays real footage on its screen, and a seeded script turns its knobs."""

import math
from dataclasses import dataclass, field

import av
import cv2
import numpy as np

from sonoforge.schemas.media import WHOLE_FRAME
from sonoforge.tasks.media.changes.footage import crop
from sonoforge.tasks.media.decoding.frames import read_frames

WIDTH, HEIGHT = 512, 384
FIELD_W, FIELD_H = 340, 300
LEFT, TOP = 70, 44
FONT = cv2.FONT_HERSHEY_SIMPLEX
EPISODES = ("gain", "depth", "colour", "trace", "freeze", "gain", "depth", "decoy")


class Loop:
    """The largest live panel of a real clip, in grey, played forwards and backwards."""

    def __init__(self, path, work):
        frames = [frame for frame in read_frames(path, work.fetched.info) if frame.time_s < 12]
        self.times = np.array([frame.time_s for frame in frames])
        luma = np.array([frame.image[0] for frame in frames])
        sections = (panel.rect for scene in work.scenes for panel in scene.panels if not panel.is_trace)
        luma = crop(luma, next(sections, WHOLE_FRAME))
        live = cv2.morphologyEx((luma[::3].std(axis=0) > 1.5).view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9)))
        outline = max(
            cv2.findContours(live, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea
        )
        x, y, w, h = cv2.boundingRect(outline)
        inside = cv2.fillConvexPoly(np.zeros_like(live), cv2.convexHull(outline), 1)
        self.field, *self.frames = (
            cv2.resize(each[y : y + h, x : x + w], (FIELD_W, FIELD_H)) for each in (inside, *(luma * inside))
        )

    def at(self, time_s):
        length = self.times[-1] - self.times[0]
        return self.frames[
            np.searchsorted(self.times, self.times[-1] - abs(time_s % (2 * length) - length) - 1e-6)
        ]


@dataclass
class Turn:
    """One thing that the operator does. `change` is its name in `observations`, if it has one."""

    change: str
    start_s: float
    end_s: float
    amount: float = 0
    clicks: int = 1
    """0 for a smooth turn."""
    blank_s: float = 0
    how: list = field(default_factory=list)

    def done(self, time_s):
        if time_s < self.start_s or time_s >= self.end_s:
            return float(time_s >= self.end_s)
        share = (time_s - self.start_s) / (self.end_s - self.start_s)
        return (math.floor(share * (self.clicks - 1)) + 1) / self.clicks if self.clicks else share


class Take:
    """Three episodes, such as a turn of the gain and a turn back, on a scanner with habits of its own."""

    def __init__(self, loop, episodes, rng):
        self.loop, self.rng, self.turns = loop, rng, []
        self.fps, self.crf = int(rng.choice([12, 15, 20])), int(rng.integers(20, 29))
        self.adds_gain, self.keeps_outline, self.has_ruler, self.scrolls, self.is_m_mode, self.is_tinted = (
            rng.random(6) < (0.5, 0.6, 0.7, 0.5, 0.4, 0.2)
        )
        self.phase_s, self.sweep_s, self.beat_s = rng.uniform((0, 3, 0.6), (20, 7, 1.2))
        self.box = rng.integers((90, 60, 80, 70), (140, 120, 130, 120))
        self.marks = rng.integers((120, 70), (220, 200)) + np.array([[0, 0], rng.integers(20, 60, 2)])
        self.now_s = 0
        for episode in episodes:
            getattr(self, f"_plan_{episode}")()
        self.duration_s = self.now_s + 3.5

    def _add(self, change, amount=0, gradual=False, blanks=False, pause_s=(3.5, 5.5)):
        rng, start_s = self.rng, self.now_s + self.rng.uniform(*pause_s)
        clicks = int(rng.choice([0, 0, 1, 1, 2, 3, 4])) if gradual else 1
        length_s = (clicks - 1) * rng.uniform(0.25, 0.7) if clicks else rng.uniform(0.6, 2.2)
        turn = Turn(change, start_s, start_s + length_s, amount, clicks)
        if gradual:
            turn.how.append("stepwise" if clicks else "smooth")
        if blanks and clicks and rng.random() < 0.5:
            turn.blank_s = rng.uniform(0.06, 0.2)
            turn.how.append("with a blank frame")
        if change.startswith(("gain", "depth", "colour")) and rng.random() < 0.25:
            way = -math.copysign(rng.uniform(0.08, 0.16), self._total(math.inf, "slide") or rng.normal())
            self.turns.append(Turn("slide", start_s - 1, turn.end_s + 1, way, clicks=0))
            turn.how.append("while the probe moves")
        self.turns.append(turn)
        self.now_s = turn.end_s
        return turn

    def _plan_gain(self):
        for sign in self.rng.permutation([1, -1]):
            amount = sign * self.rng.uniform(0.22, 0.5)
            turn = self._add("gain_up" if sign > 0 else "gain_down", amount, gradual=True)
            turn.how.append("before compression" if self.adds_gain else "after compression")

    def _plan_depth(self):
        for sign in self.rng.permutation([1, -1]):
            amount = sign * self.rng.uniform(0.12, 0.3)
            turn = self._add("depth_less" if sign > 0 else "depth_more", amount, gradual=True, blanks=True)
            turn.how += ["with a redrawn ruler"] * bool(self.has_ruler)

    def _plan_colour(self):
        self._add("colour_on", 1, blanks=True)
        self._add("colour_off", -1, blanks=True)

    def _plan_trace(self):
        self._add("trace_on", 1, blanks=True)
        self._add("trace_off", -1, blanks=True, pause_s=(4.5, 6.5))

    def _plan_freeze(self):
        self._add("freeze", 1)
        self._add("calipers", 1, pause_s=(1.5, 2.5)).end_s += 1
        self._add("unfreeze", -1, pause_s=(3, 4))

    def _plan_decoy(self):
        """What must not be reported: a zoom and back, a stalled recording, and a coloured label."""
        amount = self.rng.uniform(0.2, 0.4)
        self._add("zoom", amount, gradual=True)
        self._add("zoom", -amount, gradual=True, pause_s=(2, 3))
        self._add("stall", pause_s=(1, 2)).end_s += self.rng.uniform(0.3, 0.9)
        self._add("label", pause_s=(1, 2)).end_s += 3

    def _total(self, time_s, prefix):
        return sum(each.amount * each.done(time_s) for each in self.turns if prefix in each.change)

    def _during(self, time_s, change):
        return any(each.change == change and each.start_s <= time_s < each.end_s for each in self.turns)

    def _scan(self, time_s):
        # The footage is enlarged to begin with, so that more depth shows real tissue.
        depth, zoom = 1.36 * math.exp(self._total(time_s, "depth")), math.exp(self._total(time_s, "zoom"))
        scale, slide = max(depth, 1) * zoom, self._total(time_s, "slide")
        warp = cv2.getRotationMatrix2D((FIELD_W / 2, 0), 40 * slide, scale)
        warp[:, 2] += slide * FIELD_W, (1 - zoom) * FIELD_H / 2
        scan = cv2.warpAffine(self.loop.at(time_s + self.phase_s), warp, (FIELD_W, FIELD_H))
        outline = cv2.getRotationMatrix2D((FIELD_W / 2, 0), 0, 1 if self.keeps_outline else depth / 1.36)
        outline[1] = 0, max(outline[1, 1], 1), 0
        inside = cv2.warpAffine(self.loop.field, outline, (FIELD_W, FIELD_H), flags=cv2.INTER_NEAREST)
        # Gain before log compression adds to the grey level, and gain after it multiplies.
        gain, levels = self._total(time_s, "gain"), np.arange(256)
        levels = levels + 55 * gain if self.adds_gain else levels * math.exp(gain)
        return cv2.LUT(scan, levels.clip(0, 255).astype(np.uint8)) * inside, depth

    def _with_flow(self, screen, time_s):
        x, y, w, h = np.add(self.box, (LEFT, TOP, 0, 0))
        cv2.rectangle(screen, (x, y), (x + w, y + h), (150, 170, 150))
        screen[60:90, 24:32], screen[90:120, 24:32] = (230, 60, 20), (20, 90, 230)
        pulse = math.sin(2 * math.pi * time_s / self.beat_s)
        for share, colour in ((0.35, (210, 30, 20)), (0.7, (20, 70, 210))) if pulse > -0.4 else ():
            axes = (np.array([w / 7, h / 12]) * (1 + 0.4 * pulse) + self.rng.uniform(0, 3, 2)).astype(int)
            cv2.ellipse(screen, (int(x + share * w), int(y + share * h)), axes, 20, 0, 360, colour, -1)

    def _write_trace(self, strip, scan, time_s, began_s):
        height, width = strip.shape
        first, last = (
            int(max(t - began_s, 0) * width / self.sweep_s) for t in (time_s - 1 / self.fps, time_s)
        )
        for column in range(first, last):
            if self.is_m_mode:
                line = cv2.resize(scan[:, [FIELD_W // 2]], (1, height))[:, 0]
            else:
                peak = 0.12 + 0.6 * math.exp(-6 * (column * self.sweep_s / width / self.beat_s % 1))
                above = 0.8 - np.arange(height) / height
                line = self.rng.uniform(70, 220, height) * ((above > 0) & (above < peak))
            strip[:, column % width] = line
        if self.scrolls:
            return np.roll(strip, -last, axis=1)
        strip[:, np.arange(last, last + 6) % width] = 0
        return strip

    def _live(self, time_s, strip):
        scan, depth = self._scan(time_s)
        grey = np.zeros((HEIGHT, WIDTH), np.uint8)
        if self._total(time_s, "trace") > 0:
            began_s = max(t.start_s for t in self.turns if t.change == "trace_on" and t.start_s <= time_s)
            grey[TOP : TOP + 165, 150:337] = cv2.resize(scan, (187, 165), interpolation=cv2.INTER_AREA)
            grey[225:365, 40:440] = self._write_trace(strip, scan, time_s, began_s)
        else:
            strip[:] = 0
            grey[TOP : TOP + FIELD_H, LEFT : LEFT + FIELD_W] = scan
        for turn in self.turns:
            clicks = np.linspace(turn.start_s, turn.end_s, turn.clicks) if turn.blank_s else ()
            if any(0 <= time_s - click < turn.blank_s for click in clicks):
                grey[:] = 0
        screen = cv2.merge([grey] * 3)
        if self.is_tinted:
            screen = cv2.multiply(screen, (1.1, 0.95, 0.72, 0))
        for y in np.arange(TOP, TOP + FIELD_H, 22 * depth).astype(int) if self.has_ruler else ():
            screen[y : y + 2, 446:453] = 200
        cv2.putText(screen, f"{16 / depth:.1f} cm", (452, 372), FONT, 0.4, (200, 200, 200))
        if self._total(time_s, "colour") > 0:
            self._with_flow(screen, time_s)
        if self._during(time_s, "label"):
            cv2.putText(screen, "Look here", (180, 170), FONT, 0.7, (255, 40, 30), 2)
        return screen

    def frames(self):
        strip, held = np.zeros((140, 400), np.uint8), None
        for time_s in np.arange(0, self.duration_s, 1 / self.fps):
            is_frozen = self._total(time_s, "freeze") > 0
            if not (is_frozen or self._during(time_s, "stall")):
                held = self._live(time_s, strip)
            screen = held.copy()
            cv2.putText(
                screen, f"C5-2  MI 0.9  10:41:{int(time_s):02}", (20, 20), FONT, 0.45, (200, 200, 200)
            )
            since_s = max(
                (t.start_s for t in self.turns if t.change == "freeze" and t.start_s <= time_s), default=0
            )
            for turn in self.turns:
                if is_frozen and turn.change == "calipers" and since_s < turn.start_s <= time_s:
                    first, second = np.add(self.marks, (LEFT, TOP))
                    for mark in (first, first + (second - first) * min(time_s - turn.start_s, 1)):
                        cv2.drawMarker(screen, mark.astype(int), (240, 240, 170), markerSize=10)
            yield screen

    def write(self, path):
        with av.open(str(path), "w") as file:
            options = {"crf": str(self.crf), "preset": "veryfast", "g": str(4 * self.fps), "threads": "1"}
            stream = file.add_stream("libx264", self.fps, options, width=WIDTH, height=HEIGHT)
            for screen in self.frames():
                planes = cv2.cvtColor(screen, cv2.COLOR_RGB2YUV_I420)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            file.mux(stream.encode())
