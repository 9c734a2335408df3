// Zoom and search. The page is complete without them.
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

function durationText(seconds) {
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: +(seconds % 60).toFixed(1) };
  return Object.entries(parts).map(([unit, amount]) => (amount ? amount + unit : "")).join("") || "0s";
}

for (const timeline of document.querySelectorAll(".timeline")) {
  const part = (selector) => timeline.querySelector(selector);
  const [view, sheet, slider, search] = [".window", ".sheet", "[type=range]", "[type=search]"].map(part);
  const seconds = Number(timeline.dataset.seconds);
  const hosts = [...timeline.querySelectorAll(".host")];

  const drawAxis = (zoom) => {
    const step = STEPS.find((each) => seconds / each <= 10 * zoom) ?? seconds / 10;
    const ticks = [];
    for (let n = 0; n * step <= seconds * (1 - 0.05 / zoom); n++) {
      const tick = document.createElement("span");
      tick.style.left = `${(100 * n * step) / seconds}%`;
      tick.textContent = durationText(n * step);
      ticks.push(tick);
    }
    part(".axis").replaceChildren(...ticks);
  };

  slider.addEventListener("input", () => {
    const zoom = 2 ** Number(slider.value);
    const middle = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    sheet.style.width = `${100 * zoom}%`;
    timeline.classList.toggle("dense", Number(timeline.dataset.share) * zoom < 0.04);
    drawAxis(zoom);
    view.scrollLeft = middle * view.scrollWidth - view.clientWidth / 2;
    part(".found")?.scrollIntoView({ block: "nearest", inline: "center" });
  });

  search.addEventListener("input", () => {
    const typed = search.value.trim();
    const name = (host) => host.firstChild.textContent;
    const found = typed && (hosts.find((each) => name(each) === typed) ?? hosts.find((each) => name(each).includes(typed)));
    part(".found")?.classList.remove("found");
    part(".detail").textContent = found ? found.title : typed && "No host here has that name.";
    if (found) {
      found.classList.add("found");
      found.scrollIntoView({ block: "nearest", inline: "center" });
    }
  });

  sheet.addEventListener("click", (event) => {
    part(".detail").textContent = event.target.closest(".host")?.title ?? "";
  });
  // At the closest, a typical host takes about a sixth of the width.
  slider.max = Math.min(10, Math.max(3, Math.log2(0.2 / Number(timeline.dataset.share))));
  part(".controls").hidden = false;
}
