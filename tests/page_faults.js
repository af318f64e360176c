// Everything on the open page that a reader would find cut off, raw or unnamed, as a list of sentences.
async (asPrinted) => {
  const SMALLEST_TEXT = 9.5; // In px.
  const SLACK = 1.5;
  const faults = new Set();
  const brief = (node) => `"${node.textContent.trim().replace(/\s+/g, " ").slice(0, 50)}"`;

  function applyPrintStyles() {
    const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]);
    for (const { media } of [...rules.filter((rule) => rule.media)]) {
      media.mediaText = media.mediaText.includes("print") ? "all" : "not all";
    }
    document.querySelectorAll("source").forEach((source) => source.remove());
  }

  function findRawLatex() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      const isRaw = /\\[a-zA-Z]+|[_^]\{|\$[^$\s][^$]*\$/.test(node.data);
      if (isRaw && !node.parentElement.closest("pre, code, script, style")) faults.add(`raw LaTeX: ${brief(node)}`);
    }
  }

  function findOverflow() {
    const edge = document.documentElement.clientWidth;
    for (const element of document.querySelectorAll("body *:not(math *, .line *)")) {
      const box = element.getBoundingClientRect();
      if (!box.width) continue;
      const name = `<${element.localName}> ${brief(element)}`;
      if (box.left < -SLACK || box.right > edge + SLACK) faults.add(`past the edge: ${name}`);
      const isBox = getComputedStyle(element).display !== "inline" && !["math", "input"].includes(element.localName);
      if (isBox && element.clientWidth && element.scrollWidth > element.clientWidth + SLACK) {
        faults.add(`wider than its box: ${name}`);
      }
    }
  }

  const overlap = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);

  // An image hides its text from the page, so a copy is laid out inline at the same size.
  async function inspectFigure(image) {
    await image.decode();
    const [kind, content] = image.currentSrc.split(";base64,");
    if (!kind.includes("svg")) return;
    const source = new TextDecoder().decode(Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0)));
    const svg = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
    const size = image.getBoundingClientRect();
    svg.setAttribute("style", `position: fixed; left: 0; top: 0; width: ${size.width}px; height: ${size.height}px`);
    document.body.append(svg);
    const frame = svg.getBoundingClientRect();
    const upright = [];
    for (const text of svg.querySelectorAll("text")) {
      const box = text.getBoundingClientRect();
      const { a, b } = text.getScreenCTM();
      const name = `${brief(text)} in the figure "${image.alt.slice(0, 40)}"`;
      const height = parseFloat(getComputedStyle(text.querySelector("tspan") ?? text).fontSize) * Math.hypot(a, b);
      if (height < SMALLEST_TEXT) faults.add(`${height.toFixed(1)} px high: ${name}`);
      const inside = ["left", "top"].every((side) => box[side] > frame[side] - SLACK)
        && ["right", "bottom"].every((side) => box[side] < frame[side] + SLACK);
      if (!inside) faults.add(`cut off: ${name}`);
      if (Math.abs(a * b) > 0.01) continue; // A leaning label's box says little.
      for (const other of upright) {
        const across = overlap(box, other, "left", "right"), down = overlap(box, other, "top", "bottom");
        const [along, between] = Math.abs(b) > 0.01 ? [down, across] : [across, down];
        if (along > 0 && between > height / 3) faults.add(`on top of other text: ${name}`);
      }
      upright.push(box);
    }
    svg.remove();
  }

  function findUnnamed() {
    for (const slider of document.querySelectorAll("input[type=range]")) {
      if (!slider.getAttribute("aria-label")?.trim()) faults.add("a slider has no name");
      if (!slider.getAttribute("aria-valuetext")?.trim()) faults.add("a slider has no value in words");
    }
    for (const image of document.images) if (!image.alt.trim()) faults.add("an image has no alternative text");
    for (const link of document.querySelectorAll("a[href^='#']")) {
      if (!document.getElementById(link.hash.slice(1))) faults.add(`a link leads nowhere: ${brief(link)}`);
    }
  }

  if (asPrinted) applyPrintStyles();
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  for (const image of document.images) if (image.offsetWidth) await inspectFigure(image);
  findRawLatex();
  findOverflow();
  findUnnamed();
  return [...faults];
}
