// Added to a copy of a report. Logs what the page fetched, and whatever overlaps, is clipped or is empty.
addEventListener("load", () => {
  const faults = performance.getEntriesByType("resource").map((entry) => `fetched ${entry.name}`);
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  for (const element of [document.documentElement, ...document.querySelectorAll(".sheet")]) {
    if (element.scrollWidth > element.clientWidth) faults.push(`too wide: ${element.textContent.slice(0, 60)}`);
  }
  for (const svg of document.querySelectorAll("svg")) {
    const [title, frame] = [svg.firstChild.textContent, svg.getBoundingClientRect()];
    if (svg.querySelectorAll("path[d^=M], rect, circle").length < 2) faults.push(`${title} is empty`);
    const labels = [...svg.querySelectorAll("text")].map((text) => [text.firstChild.data, text.getBoundingClientRect()]);
    labels.forEach(([text, box], place) => {
      if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1 || box.bottom > frame.bottom + 1) {
        faults.push(`${title} clips ${text}`);
      }
      for (const [other, next] of labels.slice(place + 1)) {
        const across = Math.min(box.right, next.right) - Math.max(box.left, next.left);
        const down = Math.min(box.bottom, next.bottom) - Math.max(box.top, next.top);
        // A line's box has some room above and below its letters.
        if (across > 2 && down > 3) faults.push(`${title}: ${text} overlaps ${other}`);
      }
    });
  }
  console.log(`faults: ${JSON.stringify(faults)}`);
});
