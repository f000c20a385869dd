// The explorer of a graph, for the widget and for the saved page. `cytoscape` is defined above it.
// All that it knows comes from `ask(question, details)`, which the kernel or the page answers.
// A user's text goes only into text nodes, plain attributes and the canvas, and never into markup.

function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const button = (words, click, attributes = {}) =>
  make("button", { type: "button", click, ...attributes }, words);
const keyed = (key, cap, words, click, disabled = false) =>
  button([make("kbd", { "aria-hidden": "true" }, cap), words], click, { "data-key": key, disabled });
const quiet = (...words) => make("p", { class: "ceta-faint" }, ...words);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const keyOf = (fact) => JSON.stringify([fact.head, fact.relation, fact.tail]);
const endsOf = ({ head, relation, tail }) => ({ head, relation, tail });
const touches = (fact, id) => fact.head === id || fact.tail === id;
const rating = (fact) => fact.verdict ?? fact.confidence.toFixed(2);

function shortened(text, most) {
  const letters = [...text.replace(/\s+/g, " ")];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
}

// The corners of a type's shape, as x, y, x, y and so on, between -1 and 1.
function outline({ corners, turn }) {
  return Array.from({ length: corners }, (_, at) => {
    const angle = 2 * Math.PI * (at / corners + turn / 360);
    return [-Math.sin(angle), -Math.cos(angle)].map((each) => +each.toFixed(3));
  }).flat();
}

function swatch(look) {
  const [svg, shape] = ["svg", "polygon"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "-1.1 -1.1 2.2 2.2");
  shape.setAttribute("points", outline(look).join(" "));
  shape.setAttribute("fill", look.colour);
  svg.append(shape);
  return svg;
}

// The drawing.

// A theme's colour, made opaque. A canvas can read every way of writing one, and Cytoscape cannot.
function asRgb(colour) {
  const pen = make("canvas").getContext("2d", { willReadFrequently: true });
  pen.fillStyle = colour;
  pen.fillRect(0, 0, 1, 1);
  return `rgb(${pen.getImageData(0, 0, 1, 1).data.slice(0, 3).join()})`;
}

function styles(ink, paper) {
  const backed = { "text-background-color": paper, "text-background-padding": 1 };
  return Object.entries({
    node: {
      label: "data(label)", color: ink, "font-size": 13, "text-valign": "bottom",
      "text-margin-y": 3, "text-wrap": "wrap", "text-max-width": 110, "text-events": "yes",
      ...backed, "text-background-opacity": 0.8,
      width: 22, height: 22, "background-color": "data(colour)",
      shape: "polygon", "shape-polygon-points": "data(points)",
      "border-width": 1, "border-color": ink, "border-opacity": 0.7,
    },
    edge: {
      label: "data(label)", color: ink, "font-size": 11, "text-opacity": 0.85,
      "text-rotation": "autorotate", "text-events": "yes", ...backed, "text-background-opacity": 1,
      "curve-style": "bezier", "control-point-step-size": 36, width: "data(width)",
      "line-color": "#8a8a8a", "target-arrow-color": "#8a8a8a", "target-arrow-shape": "triangle",
    },
    "node.top": { "text-valign": "top", "text-margin-y": -3 }, // clear of its arrows
    "node.chosen": { width: 30, height: 30, "border-width": 2.5, "font-weight": "bold" },
    "edge.chosen": {
      "line-color": ink, "target-arrow-color": ink, "font-weight": "bold", "z-index": 1,
      "underlay-color": "#56b4e9", "underlay-opacity": 0.4, "underlay-padding": 6,
    },
    "edge[verdict = 'accepted']": { "line-color": "#009e73", "target-arrow-color": "#009e73" },
    "edge[verdict = 'rejected']": {
      "line-color": "#d55e00", "target-arrow-color": "#d55e00", "line-style": "dashed",
    },
  }).map(([selector, style]) => ({ selector, style }));
}

class Picture {
  constructor(container, pickEntity, pickFact) {
    this.cy = cytoscape({
      container, minZoom: 0.2, maxZoom: 3, autounselectify: true, boxSelectionEnabled: false,
    });
    this.cy.on("tap", "node", ({ target }) => pickEntity(target.data("entity")));
    this.cy.on("tap", "edge", ({ target }) => pickFact(target.id()));
    this.cy.on("mouseover mouseout", "*", ({ type }) => {
      container.style.cursor = type === "mouseover" ? "pointer" : "";
    });
    // Cytoscape remembers where it is on the screen, and a notebook's cells move.
    container.addEventListener("pointerenter", () => this.cy.resize());
  }

  paint({ color, backgroundColor }) {
    if (this.theme === color + backgroundColor || !color) return;
    this.theme = color + backgroundColor;
    this.cy.style(styles(asRgb(color), asRgb(backgroundColor)));
  }

  draw(entities, facts) {
    const nodeId = (id) => JSON.stringify(id), marks = { accepted: "✓ ", rejected: "✗ " };
    const nodes = entities.map(({ id, name, look }) => ({
      id: nodeId(id), entity: id, colour: look.colour, points: outline(look),
      label: shortened(name, 36).replace(/\S{18}(?=\S{3})/gu, "$&\n"),
    }));
    const edges = facts.map((fact) => ({
      id: keyOf(fact), source: nodeId(fact.head), target: nodeId(fact.tail),
      label: (marks[fact.verdict] ?? "") + shortened(fact.relation.replace(/^\/.*\/(?=.)/, ""), 22),
      width: 0.6 + 1.6 * fact.confidence, verdict: fact.verdict ?? "",
    }));
    const all = [...nodes, ...edges], drawn = (data) => this.cy.getElementById(data.id);
    if (all.length === this.cy.elements().length && all.every((data) => drawn(data).length)) {
      for (const { id, source, target, ...data } of all) drawn({ id }).data(data);
    } else {
      this.cy.elements().remove();
      this.cy.add(all.map((data) => ({ data })));
      this.arrange();
    }
  }

  arrange() {
    const { cy } = this, parts = cy.elements().components();
    for (const part of parts) spread(part, cy.width() / cy.height());
    for (const node of cy.nodes()) {
      const lower = (other) => other.position("y") > node.position("y") + 10;
      node.toggleClass("top", node.degree() > 0 && node.neighborhood("node").every(lower));
    }
    pack(parts, cy.width(), cy.height());
    const { w, h } = cy.nodes().boundingBox(), zoom = Math.min(1, cy.width() / w, cy.height() / h);
    const [across, down] = [cy.width() / w, cy.height() / h].map((room) => // use what room is left
      Math.min(2.2, Math.max(1, (0.95 * room) / zoom)));
    cy.nodes().positions((node) => ({ x: node.position("x") * across, y: node.position("y") * down }));
    this.fit();
  }

  fit() {
    this.cy.resize().fit(undefined, 14);
    if (this.cy.zoom() > 1.05) this.cy.zoom(1.05).center();
  }

  zoom(factor) {
    const { cy } = this, middle = { x: cy.width() / 2, y: cy.height() / 2 };
    cy.zoom({ level: cy.zoom() * factor, renderedPosition: middle });
  }

  choose(id) {
    this.cy.elements().removeClass("chosen");
    this.cy.getElementById(id).addClass("chosen");
  }
}

// Lay out one connected part: a ring around its busiest node. Forces loosen any but a star.
function spread(part, aspect) {
  const nodes = part.nodes(), hub = nodes.max((node) => node.neighborhood("node").length).ele;
  if (nodes.length <= 2) return nodes.positions((_, at) => ({ x: 150 * at, y: 0 }));
  const ring = [], radius = Math.max(120, 15 * nodes.length);
  const stretch = Math.sqrt(Math.min(1.7, Math.max(1.1, aspect)));
  part.dfs({ roots: hub, visit: (node) => void (node.same(hub) || ring.push(node)) });
  hub.position({ x: 0, y: 0 });
  ring.forEach((node, at) => { // none lies straight below, where the hub's name is
    const angle = (2 * Math.PI * (at + 0.5)) / ring.length;
    node.position({ x: -radius * stretch * Math.sin(angle), y: (radius / stretch) * Math.cos(angle) });
  });
  if (hub.neighborhood("node").length === ring.length) return;
  part.layout({
    name: "cose", animate: false, fit: false, randomize: false, nodeDimensionsIncludeLabels: true,
    idealEdgeLength: 60, nodeRepulsion: 60000, edgeElasticity: 100, nodeOverlap: 40, gravity: 0.3,
    initialTemp: 80, coolingFactor: 0.99,
  }).run();
  level(nodes);
}

// Turn these nodes to lie lengthwise, and scale them so that neighbours have room for their names.
function level(nodes) {
  const points = nodes.map((node) => ({ ...node.position() }));
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [x0, y0] = [mean(({ x }) => x), mean(({ y }) => y)];
  const angle = Math.atan2(
    mean(({ x, y }) => 2 * (x - x0) * (y - y0)), mean(({ x, y }) => (x - x0) ** 2 - (y - y0) ** 2),
  ) / 2;
  const nearest = mean((a) =>
    Math.min(...points.map((b) => (a === b ? Infinity : Math.hypot(a.x - b.x, a.y - b.y)))));
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)].map((each) => (each * 110) / nearest);
  nodes.positions((_, at) => {
    const { x, y } = points[at];
    return { x: x * cos + y * sin, y: y * cos - x * sin };
  });
}

// Set the parts in rows, of the length at which they come out largest on the screen.
function pack(parts, width, height) {
  const boxes = parts.map((part) => ({ part, ...part.boundingBox() })).sort((a, b) => b.h - a.h);
  const rows = (length) => {
    let x = 0, y = 0, right = 0, bottom = 0;
    const places = boxes.map(({ w, h }) => {
      if (x && x + w > length) [x, y] = [0, bottom + 24];
      [right, bottom, x] = [Math.max(right, x + w), Math.max(bottom, y + h), x + w + 24];
      return { x: x - w - 24, y };
    });
    return { places, zoom: Math.min(width / right, height / bottom) };
  };
  const tries = [1, 1.25, 1.5, 2, 2.5, 3, 4].map((times) => rows(times * width));
  const { places } = tries.reduce((best, each) => (each.zoom > best.zoom ? each : best));
  boxes.forEach(({ part, x1, y1 }, at) =>
    part.nodes().shift({ x: places[at].x - x1, y: places[at].y - y1 }));
}

// The explorer: its state, what changes it, and the cards that show it.

class Explorer {
  entities = new Map(); // all that have been seen, by id
  page = { facts: [], past: [] }; // of an entity or the overview; `past` is on the pages before
  earlier = []; // facts that stay in the picture from the entities opened before
  entity = null; // the one that is open
  fact = null; // the one that is being read, with its `statements`
  found = null; // what a search gave
  joining = null; // {other}, while an entity is being chosen to join the open one
  turn = 0;
  waiting = 0;

  constructor(parent, ask, { editable = false, first = null, notice = "" }) {
    Object.assign(this, { source: ask, editable });
    this.build(notice);
    parent.append(this.root);
    this.watcher = new ResizeObserver(() => {
      if (!this.canvas.clientWidth) return;
      if (this.picture) return this.picture.fit();
      this.picture = new Picture(this.canvas, (id) => this.pick(id, true), (key) =>
        this.read(this.drawn.find((fact) => keyOf(fact) === key)));
      this.picture.paint(getComputedStyle(this.root));
      this.limit = this.room();
      if (first) {
        for (const entity of first.entities) this.entities.set(entity.id, entity);
        const facts = first.facts.slice(0, this.limit);
        this.show({ ...first, facts, past: [], more: facts.length < first.facts.length }, []);
      }
      this.open(null);
    });
    this.watcher.observe(this.canvas);
    // No one event tells of a new theme in every host.
    this.painter = setInterval(() => this.picture?.paint(getComputedStyle(this.root)), 500);
  }

  close() {
    this.watcher.disconnect();
    clearInterval(this.painter);
    this.picture?.cy.destroy();
  }

  build(notice) {
    const refilter = () => this.open(this.entity?.id ?? null), floor = make("output", {}, "0.00");
    this.box = make("input", {
      type: "search", "aria-label": "Search for an entity", autocomplete: "off",
      input: () => {
        clearTimeout(this.typing);
        this.typing = setTimeout(() => this.search(), 150);
      },
    });
    this.relation = make("select", { "aria-label": "Relation", change: refilter });
    this.confidence = make("input", {
      type: "range", min: 0, max: 1, step: 0.01, value: 0, change: refilter,
      input: () => { floor.value = this.confidence.valueAsNumber.toFixed(2); },
    });
    this.rejected = make("input", { type: "checkbox", change: refilter });
    this.canvas = make("div", { class: "ceta-canvas", role: "img", "aria-label": "The graph" });
    this.legend = make("div", { class: "ceta-legend" });
    this.card = make("div", { class: "ceta-side" });
    this.status = make("div", { role: "status" });
    const tool = (sign, name, act) => button(sign, act, { "aria-label": name, title: name });
    this.root = make(
      "div",
      {
        class: "ceta-explorer tex2jax_ignore mathjax_ignore", tabindex: 0,
        "data-lm-suppress-shortcuts": "true", keydown: (event) => this.press(event),
      },
      notice && make("p", { class: "ceta-notice" }, notice),
      make(
        "div", { class: "ceta-tools" }, this.box, this.relation,
        make("label", {}, "Confidence ≥", floor, this.confidence),
        this.editable && make("label", {}, this.rejected, "Show rejected"),
        keyed("o", "O", "Overview", () => this.open(null)),
      ),
      make(
        "div", { class: "ceta-body" },
        make("div", { class: "ceta-map" }, this.canvas, make(
          "div", { class: "ceta-below" }, this.legend,
          tool("−", "Zoom out", () => this.picture.zoom(1 / 1.3)),
          tool("+", "Zoom in", () => this.picture.zoom(1.3)),
          tool("Fit", "Fit", () => this.picture.fit()),
        )),
        this.card,
      ),
      make("div", { class: "ceta-foot" }, this.status,
        make("span", { class: "ceta-waiting" }, "Waiting for the kernel…")),
    );
    // Cytoscape drops the focus when it is pressed, and the next key would go to the notebook.
    for (const type of ["mousedown", "touchstart"]) {
      this.canvas.parentNode.addEventListener(type, () => this.focus(), { passive: true });
    }
    // The wheel scrolls a notebook until the explorer has been clicked.
    this.root.addEventListener("wheel", (event) => {
      if (this.editable && !this.root.matches(":focus-within")) event.stopPropagation();
    }, { capture: true, passive: true });
  }

  focus() {
    this.root.focus({ preventScroll: true });
  }

  // How many facts can be read at once on a canvas of this size.
  room() {
    const area = this.canvas.clientWidth * this.canvas.clientHeight;
    return Math.max(6, Math.min(40, Math.round(area / 22000)));
  }

  tell(words, isProblem = false) {
    this.status.textContent = words;
    this.status.classList.toggle("ceta-trouble", isProblem);
  }

  // The answer, or null if there was an error, or if something else has been asked since.
  async ask(question, details) {
    const turn = ++this.turn;
    this.root.ariaBusy = String(++this.waiting > 0);
    try {
      const answer = await this.source(question, details);
      for (const entity of answer.entities ?? []) this.entities.set(entity.id, entity);
      return turn === this.turn || question === "correct" ? answer : null;
    } catch (error) {
      this.tell(error.message, true);
      return null;
    } finally {
      this.root.ariaBusy = String(--this.waiting > 0);
    }
  }

  get drawn() {
    return [...this.page.facts, ...this.earlier];
  }

  async open(entity, past = [], keep = []) {
    clearTimeout(this.typing);
    if (!past.length) this.limit = this.room();
    const answer = await this.ask("facts", {
      entity, past, limit: this.limit, confidence: this.confidence.valueAsNumber,
      relation: this.relations?.[this.relation.selectedIndex - 1] ?? null,
      rejected: this.rejected.checked,
    });
    if (answer) this.show({ ...answer, past }, keep);
    return answer;
  }

  show(page, keep) {
    const listed = new Set(page.facts.map(keyOf)), chosen = this.relation.value;
    const most = Math.max(3, Math.round(1.3 * this.limit) - page.facts.length);
    this.earlier = keep.filter((fact) => !listed.has(keyOf(fact))).slice(0, most);
    Object.assign(this, { page, entity: page.entity, fact: null, found: null, joining: null });
    if (String(this.relations) !== String(page.relations)) {
      this.relations = page.relations;
      const options = page.relations.map((name) => new Option(name, name, false, name === chosen));
      this.relation.replaceChildren(new Option("All relations", ""), ...options);
    }
    if (document.activeElement !== this.box) this.box.value = "";
    this.tell("");
    this.redraw();
  }

  // An entity was chosen. From the picture, its neighbours are added to what is there.
  pick(id, expand = false) {
    if (this.joining) {
      this.joining.other = id === this.entity.id ? null : id;
      this.focus();
      return this.refresh();
    }
    const way = this.drawn.filter((fact) => touches(fact, id));
    const others = this.entity ? this.drawn.filter((fact) => !touches(fact, id)) : [];
    this.focus();
    return this.open(id, [], expand ? [...way, ...others] : []);
  }

  async search() {
    clearTimeout(this.typing);
    const text = this.box.value.trim(), answer = text ? await this.ask("search", { text }) : {};
    if (!answer) return null;
    if (this.joining) this.joining.other = null;
    this.found = answer.entities?.filter(({ id }) => !this.joining || id !== this.entity.id);
    this.refresh();
    return this.found;
  }

  async read(fact) {
    const answer = await this.ask("evidence", endsOf(fact));
    if (!answer) return;
    Object.assign(this, { fact, statements: answer.statements, found: null, joining: null });
    this.refresh();
  }

  async step(by) {
    const { facts, past, more } = this.page, at = facts.indexOf(this.fact);
    const next = facts[at < 0 ? 0 : at + by];
    if (next) return this.read(next);
    if ((by < 0 ? past.length : more) && (await this.turnPage(by)) && this.page.facts.length) {
      await this.read(this.page.facts.at(by < 0 ? -1 : 0));
    }
  }

  // Verdicts reorder the facts, so a page is found by what has been seen, and not by a number.
  turnPage(by) {
    const { facts, past } = this.page;
    const seen = facts.map(({ head, relation, tail }) => [head, relation, tail]);
    return this.open(this.entity?.id ?? null, by > 0 ? [...past, ...seen] : past.slice(0, -this.limit));
  }

  back() {
    clearTimeout(this.typing);
    this.turn += 1;
    Object.assign(this, { fact: null, found: null, joining: null });
    this.box.value = "";
    this.focus();
    this.refresh();
  }

  // A correction is about what is on the screen, so none is taken while that is about to change.
  async correct(event, action, ...names) {
    return this.waiting || event.detail > 1 ? null : this.ask("correct", { action, names });
  }

  async judge(event, action) {
    const { fact } = this, { head, relation, tail } = fact;
    if (!(await this.correct(event, action, head, relation, tail))) return;
    fact.verdict = `${action}ed`;
    const [from, to] = [head, tail].map((id) => this.entities.get(id).name);
    this.tell(`Saved as ${fact.verdict}: ${from} → ${relation} → ${to}.`);
    this.redraw();
  }

  async regroup(event, action, other, done) {
    const answer = await this.correct(event, action, this.entity.id, other);
    if (answer && (await this.open(answer.entity))) this.tell(done);
  }

  press(event) {
    event.stopPropagation();
    const { target } = event, key = event.key?.toLowerCase();
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const rows = [...this.card.querySelectorAll(".ceta-row, .ceta-split")];
    const isField = target.matches("input:not([type=checkbox]), select");
    if (key === "escape") {
      this.back();
    } else if (target === this.box && key === "enter") {
      this.search().then((found) => found?.length && this.pick(found[0].id));
    } else if (/^arrow(up|down)$/.test(key) && rows.length && (target === this.box || !isField)) {
      (rows[rows.indexOf(target) + (key === "arrowup" ? -1 : 1)] ?? target).focus();
    } else if (isField || (key === "enter" && target !== this.root)) {
      if (!event.repeat || isField) return;
    } else if (key === "/") {
      this.box.focus();
    } else if (key === "arrowright" || key === "arrowleft") {
      if (!this.joining && !(event.repeat && this.waiting)) this.step(key === "arrowleft" ? -1 : 1);
    } else {
      const node = [...this.root.querySelectorAll("[data-key]")].find((x) => x.dataset.key === key);
      if (!node) return;
      if (node.matches(".ceta-split")) node.focus();
      else if (!event.repeat) node.click();
    }
    event.preventDefault();
  }

  redraw() {
    const ids = new Set(this.drawn.flatMap(({ head, tail }) => [head, tail]));
    if (this.entity) ids.add(this.entity.id);
    const entities = [...ids].map((id) => this.entities.get(id));
    const types = new Map(entities.map(({ type, look }) => [type ?? "no type", look]));
    this.legend.replaceChildren(...[...types.keys()].sort().map((type) =>
      make("span", {}, swatch(types.get(type)), make("bdi", {}, shortened(type, 30)))));
    this.picture.draw(entities, this.drawn);
    this.refresh();
  }

  refresh() {
    let card;
    if (this.joining?.other) card = this.joinCard();
    else if (this.found || this.joining) card = this.searchCard();
    else card = this.fact ? this.factCard() : this.listCard();
    if (this.card.contains(document.activeElement)) this.focus();
    this.card.replaceChildren(...card.flat().filter(Boolean));
    this.card.scrollTop = 0;
    this.box.placeholder = this.joining ? "Search for the entity to join" : "Search entities ( / )";
    this.picture.choose(this.fact ? keyOf(this.fact) : JSON.stringify(this.entity?.id ?? null));
  }

  named(id, most) {
    const { name, look } = this.entities.get(id);
    const words = make("bdi", {}, most ? shortened(name, most) : name);
    return make("span", { class: "ceta-name" }, swatch(look), words);
  }

  described(id) {
    const { type, aliases } = this.entities.get(id);
    const also = aliases.length && `also ${shortened(aliases.join(", "), 80)}`;
    return make("span", {}, this.named(id), make("small", {}, [type, also].filter(Boolean).join(" · ")));
  }

  searchCard() {
    const rows = (this.found ?? []).map(({ id }) =>
      button(this.described(id), () => this.pick(id), { class: "ceta-row" }));
    return [
      make("nav", {}, keyed("escape", "Esc", this.joining ? "Cancel" : "Back", () => this.back())),
      make("h3", {}, this.joining ? ["What is the same as ", this.named(this.entity.id), "?"] : "Entities"),
      this.found ? !rows.length && quiet("No entity has that in its name.")
        : quiet("Search for it, or click it in the picture."),
      rows,
    ];
  }

  joinCard() {
    const { other } = this.joining, [from, to] = [this.entities.get(other).name, this.entity.name];
    const join = (event) => this.regroup(event, "join", other, `Saved: ${from} is now part of ${to}.`);
    return [
      make("nav", {}, keyed("escape", "Esc", "Cancel", () => this.back())),
      make("h3", {}, "Make these one entity?"),
      [this.entity.id, other].map((id) => make("p", {}, this.described(id))),
      quiet("It keeps the first name. Split undoes this."),
      make("nav", {}, keyed("enter", "Enter", "Join them", join)),
    ];
  }

  entityHeading() {
    const { id, name, type, spellings } = this.entity;
    const join = () => {
      this.joining = {};
      this.refresh();
      this.box.focus();
    };
    const split = ({ alias, handle }) => (event) =>
      this.regroup(event, "split", handle, `Saved: ${alias} is now apart from ${name}.`);
    return [
      make("h3", {}, this.named(id)),
      quiet(make("bdi", {}, type ?? "no type"), " · ", make("bdi", {}, id)),
      this.editable && make("nav", {}, keyed("j", "J", "Join with another", join)),
      spellings.length > 0 && make("h4", {}, "Also written"),
      spellings.length > 0 && make("div", { class: "ceta-spellings" }, spellings.map((each, at) => make(
        "div", {},
        make("span", {}, make("bdi", {}, each.alias), make("small", {}, each.reason)),
        this.editable && button([!at && make("kbd", {}, "S"), "Split"], split(each), {
          class: "ceta-split", "data-key": "s", "aria-label": `Split ${each.alias}`,
        }),
      ))),
    ].filter(Boolean);
  }

  listCard() {
    const { facts, past, more, total } = this.page, start = past.length, own = this.entity?.id;
    const range = `Facts ${number(start + 1)} to ${number(start + facts.length)}`;
    let count = counted(facts.length, "fact");
    if (start || more) count = total == null ? range : `${range} of ${number(total)}`;
    const isFiltered = this.relation.selectedIndex > 0 || this.confidence.valueAsNumber > 0;
    const rows = facts.map((fact) => button(
      [
        make("span", {}, fact.head !== own && this.named(fact.head, 70),
          make("i", {}, fact.head !== own && " ", make("bdi", {}, shortened(fact.relation, 70)), " → "),
          fact.tail === own ? "this" : this.named(fact.tail, 70)),
        make("small", { class: fact.verdict && `ceta-${fact.verdict}` }, rating(fact)),
      ],
      () => this.read(fact), { class: "ceta-row" },
    ));
    return [
      this.entity ? this.entityHeading() : [
        make("h3", {}, "Overview"),
        quiet((start || more) ? "A part of the graph, from its busiest entities. " : "",
          "Click an entity for its neighbours, or an arrow for its evidence."),
      ],
      rows.length ? make("h4", {}, count) : quiet(isFiltered ? "No fact passes the filters." : "No facts."),
      (start > 0 || more) && make("nav", {},
        keyed("pageup", "PgUp", "Earlier", () => this.turnPage(-1), !start),
        keyed("pagedown", "PgDn", "More", () => this.turnPage(1), !more)),
      rows,
    ];
  }

  factCard() {
    const { fact, statements, page } = this, at = page.facts.indexOf(fact);
    const end = (id) => button(this.named(id), () => this.pick(id, true), { class: "ceta-end" });
    const judging = (key, words, action) => keyed(key, key.toUpperCase(), words,
      (event) => this.judge(event, action), fact.verdict === `${action}ed`);
    const quoted = ([place, pieces]) => make(
      "blockquote", {},
      make("p", { dir: "auto" }, pieces.map(([text, role]) =>
        (role ? make("mark", { class: `ceta-${role}`, title: role }, text) : text))),
      make("cite", {}, place),
    );
    const part = statements.length < fact.evidence ? `, the surest ${statements.length} shown` : "";
    return [
      make("nav", {}, keyed("escape", "Esc", "Back", () => this.back()),
        keyed("arrowleft", "←", "Previous", () => this.step(-1), at <= 0 && !page.past.length),
        keyed("arrowright", "→", "Next", () => this.step(1), at === page.facts.length - 1 && !page.more)),
      this.editable && make("nav", {}, judging("a", "Accept", "accept"), judging("r", "Reject", "reject")),
      make("h3", {}, end(fact.head), make("i", {}, make("bdi", {}, fact.relation), " →"), end(fact.tail)),
      quiet(
        fact.verdict ? make("strong", { class: `ceta-${fact.verdict}` }, fact.verdict)
          : `Confidence ${rating(fact)}`,
        ` · ${counted(fact.evidence, "sentence")}${part}`,
      ),
      statements.map(quoted),
    ];
  }
}

// The saved page answers from what it holds, as `answers.py` does from the store.

function answersFrom({ entities, facts, relations, looks, spokes }, readEvidence) {
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
    .replace(/[‘’]/g, "'").replace(/[‐-―]/g, "-").replace(/[\s_]+/g, " ");
  const at = entities.map(() => []), place = new Map(entities.map(([id], index) => [id, index]));
  facts.forEach(([head, , tail], index) => [head, tail].forEach((end) => at[end].push(index)));
  let evidence, names;

  const entityAt = (index) => {
    const [id, name, kind, aliases] = entities[index], [type, look] = looks[kind];
    return { id, name, type, aliases, look };
  };
  const factAt = (index) => {
    const [head, relation, tail, confidence, count, accepted] = facts[index];
    return {
      head: entities[head][0], relation: relations[relation], tail: entities[tail][0], confidence,
      evidence: count, verdict: accepted ? "accepted" : null,
    };
  };
  function overview(passes, wanted) {
    const chosen = new Set();
    for (const own of at) { // the busiest entities come first
      if (chosen.size >= wanted) break;
      for (const index of own.filter(passes).slice(0, spokes)) chosen.add(index);
    }
    for (let index = 0; index < facts.length && chosen.size < wanted; index++) {
      if (passes(index)) chosen.add(index);
    }
    return [...chosen];
  }
  const answers = {
    facts({ entity, past, limit, relation, confidence }) {
      const passes = (index) => facts[index][3] >= confidence
        && (relation === null || relations[facts[index][1]] === relation);
      const own = place.get(entity), opened = entity === null ? null : entityAt(own);
      const all = opened ? at[own].filter(passes) : overview(passes, past.length + limit + 1);
      const shown = all.slice(past.length, past.length + limit); // nothing here ever moves
      const ends = shown.flatMap((index) => [facts[index][0], facts[index][2]]).map(entityAt);
      return {
        entity: opened && { ...opened, spellings: opened.aliases.map((alias) => ({ alias })) },
        entities: opened ? [opened, ...ends] : ends, facts: shown.map(factAt), relations,
        more: all.length > past.length + limit, total: opened && all.length,
      };
    },
    search({ text }) {
      names ??= entities.map(([, name, , aliases]) => `\n${[name, ...aliases].map(fold).join("\n")}\n`);
      const typed = fold(text), found = new Set(place.has(text) ? [place.get(text)] : []);
      for (const part of [`\n${typed}\n`, `\n${typed}`, typed]) {
        names.forEach((own, index) => found.size < 20 && own.includes(part) && found.add(index));
      }
      return { entities: [...found].map(entityAt) };
    },
    evidence(fact) {
      evidence ??= readEvidence();
      const index = at[place.get(fact.head)].find((each) => keyOf(factAt(each)) === keyOf(fact));
      return { statements: evidence[index] };
    },
  };
  return async (question, details) => answers[question](details);
}

function openPage() {
  const read = (id) => JSON.parse(document.getElementById(id).textContent), graph = read("graph");
  const ask = answersFrom(graph, () => read("evidence"));
  new Explorer(document.querySelector("main"), ask, { notice: graph.notice }).focus();
}

// The widget asks the kernel. Every view of it hears every reply, and knows its own by the ticket.

function render({ model, el }) {
  const asked = new Map();
  const ask = (question, details) => new Promise((resolve, reject) => {
    const ticket = Math.random().toString(36);
    asked.set(ticket, { resolve, reject });
    model.send({ ticket, question, details });
  });
  function hear({ ticket, answer, error }) {
    if (error) asked.get(ticket)?.reject(new Error(error));
    else asked.get(ticket)?.resolve(answer);
    asked.delete(ticket);
  }
  model.on("msg:custom", hear);
  const explorer = new Explorer(el, ask, { editable: true, first: model.get("first") });
  return () => {
    model.off("msg:custom", hear);
    explorer.close();
  };
}

export default { render };
