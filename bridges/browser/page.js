/* exported inPage */
// Runs in a world of its own beside the page's scripts. A selector is CSS or text=LABEL, and " >>> " leads into a
// shadow root or a frame of the same origin.
function inPage(request, ...nodes) {
  const mostElements = 1000, mostLines = 1000, mostKeys = 1000, longestText = 4000;
  const controls = "a[href],button,input,select,textarea,summary,[contenteditable],[onclick],[tabindex],[role]";
  const landmarks = "h1,h2,h3,form,dialog,iframe,canvas,video";

  const brief = (text) => String(text ?? "").slice(0, longestText).replace(/\s+/g, " ").trim();
  const inside = (element) => element.shadowRoot ?? element.contentDocument;
  const isVisible = (element) =>
    element.getClientRects().length > 0 && element.checkVisibility?.({ visibilityProperty: true }) !== false;
  const isSecret = (element) =>
    element.type === "password" || /password|one-time-code|cc-/.test(element.getAttribute("autocomplete"));

  function* elementsOf(root) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (inside(element)) yield* elementsOf(inside(element));
    }
  }

  function labelOf(element) {
    const named = element.getAttribute("aria-label") ?? element.labels?.[0]?.innerText;
    const inner = element.matches("form,select,nav,main") ? "" : element.innerText;
    const shown = element.matches("input[type=submit],input[type=button]") ? element.value : inner;
    return brief(named || shown || element.getAttribute("placeholder") || element.getAttribute("title") ||
      element.querySelector("img")?.alt);
  }

  function matching(root, part) {
    if (!part.startsWith("text=")) return [...root.querySelectorAll(part)];
    const label = brief(part.slice("text=".length));
    const fitting = [...elementsOf(root)].filter((element) => !element.matches("label[for]") &&
        (element.matches(controls) || element.textContent.includes(label.split(" ")[0])) && labelOf(element) === label);
    return fitting.filter((element, index) => !element.contains(fitting[index + 1] ?? null));
  }

  function find(selector) {
    let found = [];
    for (const [depth, part] of selector.split(" >>> ").entries()) {
      const roots = depth === 0 ? [document] : found.map(inside).filter(Boolean);
      found = roots.flatMap((root) => matching(root, part.trim()));
    }
    return found;
  }

  // The shortest that is likely to hold on the next visit too.
  const localSelectors = new Map();
  function localSelector(element) {
    if (localSelectors.has(element)) return localSelectors.get(element);
    const tag = CSS.escape(element.localName), id = element.getAttribute("id");
    const byAttribute = (name) =>
      element.hasAttribute(name) && `${tag}[${name}=${CSS.escape(element.getAttribute(name)) || '""'}]`;
    const choices = [
      id && "#" + CSS.escape(id), byAttribute("data-testid"), byAttribute("name"), tag,
      ...[...element.classList].slice(0, 3).map((name) => `${tag}.${CSS.escape(name)}`)
    ];
    const isUnique = (choice) =>
      choice && choice.length < 80 && element.getRootNode().querySelectorAll(choice).length === 1;
    const selector = choices.find(isUnique) ?? byPlace(element, tag);
    localSelectors.set(element, selector);
    return selector;
  }

  function byPlace(element, tag) {
    const siblings =
      [...(element.parentNode?.children ?? [])].filter((sibling) => sibling.localName === element.localName);
    const own = siblings.length > 1 ? `${tag}:nth-of-type(${siblings.indexOf(element) + 1})` : tag;
    return element.parentElement ? `${localSelector(element.parentElement)}>${own}` : `${own}:not(* *)`;
  }

  function selectorOf(node) {
    const root = node.getRootNode();
    const host = root.nodeType === Node.DOCUMENT_NODE ? root.defaultView?.frameElement : root.host;
    const own = node.nodeType === Node.ELEMENT_NODE ? localSelector(node) : node.nodeName.slice(1);
    return host && root !== document ? `${selectorOf(host)} >>> ${own}` : own;
  }

  function describe(element) {
    const isToggle = element.matches("input[type=checkbox],input[type=radio]");
    const hasValue =
      element.matches("input,select,textarea") && !isToggle && !element.matches("[type=submit],[type=button]");
    const states = [
      !isVisible(element) && "hidden", element.matches(":disabled") && "disabled",
      isToggle && element.checked && "checked"
    ];
    const url = element.getAttribute({ form: "action", a: "href" }[element.localName] ?? "src");
    return {
      selector: selectorOf(element),
      kind: brief(
        element.getAttribute("role") ?? (element.localName === "input" ? "input:" + element.type : element.localName))
        .slice(0, 40),
      label: element.localName === "textarea" ? brief(element.labels[0]?.innerText ?? element.placeholder)
                                              : labelOf(element),
      url: brief(url),
      name: brief(element.getAttribute("name") ?? element.getAttribute("id")),
      value: hasValue ? element.value.slice(0, longestText) : "",
      secret: isSecret(element),
      state: states.filter(Boolean).join(","),
    };
  }

  function outline() {
    const all = [...elementsOf(document)].filter((element) => element.matches(`${controls},${landmarks}`));
    // A long menu must not crowd out the form below it.
    const rank = (element) => (!isVisible(element) ? 2 : element.localName === "a" ? 1 : 0);
    const ranked = [0, 1, 2].flatMap((wanted) => all.filter((element) => rank(element) === wanted));
    const lines = (document.body?.innerText ?? "").slice(0, 1 << 20).split("\n").map(brief).filter(Boolean);
    const gaps = [
      all.length > mostElements && `${all.length - mostElements} elements passed the limit of 1,000`,
      lines.length > mostLines && "only the first 1,000 lines of the page's text were kept",
      all.some((element) => element.localName === "iframe" && !element.contentDocument) &&
        "the elements and storage of frames from other origins were not read",
    ];
    return {
      url: location.href,
      title: document.title,
      elements: ranked.slice(0, mostElements).map(describe),
      lines: lines.slice(0, mostLines),
      gaps: gaps.filter(Boolean)
    };
  }

  async function storage() {
    const entries = (store) =>
      Object.keys(store).sort().map((key) => ({ key, value: store.getItem(key)?.slice(0, longestText) }));
    const areas = {
      local: () => entries(localStorage),
      session: () => entries(sessionStorage),
      indexeddb: async () => (await indexedDB.databases()).map(({ name }) => ({ key: name })),
      cache: async () => (await globalThis.caches?.keys())?.map((key) => ({ key })) ?? [],
    };
    const items = [];
    for (const [area, read] of Object.entries(areas)) {
      try {
        const found = await read();
        items.push(...found.slice(0, mostKeys).map((item) => ({ area, ...item })));
        if (found.length > mostKeys) items.push({ gap: `only 1,000 keys of ${area} storage were read` });
      } catch (error) {
        // A page with no origin has no storage.
        if (error.name !== "SecurityError") items.push({ gap: `${area} storage could not be read: ${error.name}` });
      }
    }
    return items;
  }

  // Its middle in the top window, unless something else would get the click.
  function point(element) {
    if (element.matches(":disabled")) return { problem: "it is disabled" };
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const box = element.getClientRects()[0];
    let x = box.left + box.width / 2, y = box.top + box.height / 2;
    const top = element.getRootNode().elementFromPoint(x, y);
    if (!top) return { problem: "it is outside the window" };
    if (!element.contains(top) && top.closest("label")?.control !== element && !element.querySelector("slot"))
      return { problem: `it is covered by ${selectorOf(top)}` };
    for (let view = element.ownerDocument.defaultView; view !== window; view = view.parent) {
      const frame = view.frameElement, outer = frame.getBoundingClientRect();
      x += outer.left + frame.clientLeft;
      y += outer.top + frame.clientTop;
    }
    return { x, y };
  }

  function focus(element) {
    if (!element.matches(":read-write")) return { problem: "it takes no text" };
    element.focus();
    if (element.select) element.select();
    else element.ownerDocument.getSelection().selectAllChildren(element);
    return { secret: isSecret(element), name: element.getAttribute("name") ?? element.getAttribute("id") };
  }

  function select(element) {
    if (element.localName !== "select") return { problem: "it is no select element" };
    const option = [...element.options].find(({ value, label }) => value === request.text || label === request.text);
    if (!option)
      return { problem: `its options are ${brief([...element.options].map(({ label }) => label).join(", "))}` };
    option.selected = true;
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
    return {};
  }

  if (request.task === "outline") return outline();
  if (request.task === "storage") return storage();
  if (request.task === "name") return nodes.map(selectorOf);
  const found = find(request.selector), visible = found.filter(isVisible);
  if (visible.length === 0) return { problem: found.length === 0 ? "no element matches" : "it is hidden" };
  if (request.task === "see") return {};
  if (visible.length > 1)
    return { problem: `${visible.length} elements match: ${visible.slice(0, 4).map(selectorOf).join(", ")}` };
  return { point, focus, select }[request.task](visible[0]);
}
