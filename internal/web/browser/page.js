// Runs in each document before its own scripts, and gives the crawler the functions in __crawlplan.
// Nothing here protects the crawler: a page that tampers with it spoils only its own reading.
(() => {
  'use strict';
  const QUIET_MS = 100; // without a change to the DOM
  const QUIET_WITH_WORKERS_MS = 500;
  const MAX_QUIET_WAIT_MS = 1500; // a clock or a ticker never stops changing
  const MAX_TIMER_MS = 5000; // a longer timer is not for drawing the page,
  const MAX_AWAITED_TIMER_MS = 15000; // unless that is still blank or loading
  const MAX_SKIPPED_MS = 10000;
  const MAX_SKIPS = 200;
  const MAX_INTERVAL_SKIPS = 10;

  // They would outlive the page.
  if (window.ServiceWorkerContainer) {
    ServiceWorkerContainer.prototype.register = async () => {
      throw new DOMException('Service workers are turned off.', 'SecurityError');
    };
  }
  window.open = () => null;
  if (window !== top || location.href === 'about:blank') return;

  // A page may give its own variables these names.
  const { setTimeout, setInterval, clearTimeout, requestAnimationFrame, getComputedStyle, Date: RealDate } = window;
  const { Promise, URL, Node, NodeFilter, Event, MouseEvent, KeyboardEvent } = window;
  const now = performance.now.bind(performance);
  const startURL = location.href;
  const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
  const nextFrame = () => Promise.race([new Promise(requestAnimationFrame), sleep(1000)]);

  // What the tab's last page left. The rest of its storage is cleared from outside.
  const isFirstDocument = !document.referrer && performance.getEntriesByType('navigation')[0]?.type !== 'reload';
  if (isFirstDocument) {
    window.name = '';
    try {
      sessionStorage.clear();
    } catch {} // a sandboxed page has none
  }

  let thrown = '';
  addEventListener('error', (event) => (thrown ||= event.message ?? ''));
  addEventListener('unhandledrejection', (event) => (thrown ||= String(event.reason)));

  // Changes to the DOM

  let lastChange = 0;
  let quietTime = QUIET_MS;
  const observer = new MutationObserver(() => (lastChange = now()));
  const observe = (root) => observer.observe(root, { childList: true, characterData: true, subtree: true });
  observe(document);

  const attachedRoots = new WeakMap(); // closed ones too
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    attachedRoots.set(this, root);
    observe(root);
    return root;
  };
  const shadowOf = (element) => attachedRoots.get(element) ?? element.shadowRoot;

  window.Worker = new Proxy(Worker, {
    construct(...args) {
      quietTime = QUIET_WITH_WORKERS_MS;
      return Reflect.construct(...args);
    },
  });

  function* roots(root = document) {
    yield root;
    for (const element of root.querySelectorAll('*')) {
      if (shadowOf(element)) yield* roots(shadowOf(element));
    }
  }

  const findAll = (selector) => [...roots()].flatMap((root) => [...root.querySelectorAll(selector)]);

  function* textNodes() {
    for (const root of roots(document.body ?? document)) {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        if (!/^(script|style|noscript)$/.test(walker.currentNode.parentNode.localName)) yield walker.currentNode;
      }
    }
  }

  const pageText = () => [...textNodes()].map((node) => node.data.trim()).join('');
  const isBlank = (text = pageText()) => document.readyState === 'loading' || !text || (text.length < 60 && /loading|please wait|(\.\.\.|…)$/i.test(text));
  const showsLoading = () => [...textNodes()].some((node) => /^loading.{0,24}(\.\.\.|…)$/i.test(node.data.trim()) && node.parentElement?.checkVisibility());
  const pageSize = (text = pageText()) => text.length + findAll('a[href], img').length;

  // Timers

  const timers = new Map();
  let skipped = 0; // milliseconds by which the page's clock is ahead
  let budget = { skips: MAX_SKIPS, until: MAX_SKIPPED_MS };
  const renewBudget = () => (budget = { skips: MAX_SKIPS, until: skipped + MAX_SKIPPED_MS });

  const tracked = (start, repeats) => (callback, delay, ...args) => {
    delay = Math.max(Number(delay) || 0, 0);
    if (typeof callback !== 'function' || delay > MAX_AWAITED_TIMER_MS) return start(callback, delay, ...args);
    const timer = { delay, due: now() + skipped + delay, skipsLeft: MAX_INTERVAL_SKIPS };
    timer.run = () => {
      timer.due = now() + skipped + delay;
      if (!repeats) cancel(id);
      callback.apply(window, args);
    };
    const id = start(timer.run, delay);
    timers.set(id, timer);
    return id;
  };
  function cancel(id) {
    timers.delete(Number(id));
    clearTimeout(id);
  }
  window.setTimeout = tracked(setTimeout.bind(window), false);
  window.setInterval = tracked(setInterval.bind(window), true);
  window.clearTimeout = window.clearInterval = cancel;

  // Debouncing compares dates, so they skip too.
  const realNow = RealDate.now;
  RealDate.now = () => realNow() + Math.ceil(skipped);
  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [RealDate.now()], newTarget),
  });

  // Reading the page

  // flatten copies a node as it is shown: a shadow tree in place of its host's children, and these in its slots.
  function flatten(node, inert) {
    const copy = inert.importNode(node, node.localName === 'template');
    const assigned = node.localName === 'slot' ? node.assignedNodes?.() : null;
    const shadow = node.nodeType === Node.ELEMENT_NODE ? shadowOf(node) : null;
    for (const child of assigned?.length ? assigned : (shadow ?? node).childNodes) {
      if (child.localName !== 'noscript' && !(shadow && child.localName === 'style')) copy.appendChild(flatten(child, inert));
    }
    return copy;
  }

  function serialize() {
    if (!document.documentElement) return '';
    const inert = document.implementation.createHTMLDocument();
    const root = flatten(document.documentElement, inert);
    // Relative links start from where the page's router has moved it.
    if (location.pathname !== new URL(startURL).pathname && !document.querySelector('base[href]')) {
      root.querySelector('head')?.prepend(Object.assign(inert.createElement('base'), { href: location.pathname }));
    }
    return (document.compatMode === 'CSS1Compat' ? '<!DOCTYPE html>' : '') + root.outerHTML;
  }

  // Pressing and typing

  let fullest = { size: -1 };
  let lastPress = null;
  const pressed = new WeakSet();
  const spent = new WeakSet();
  let lastField = null;
  const isUsable = (element) => element.checkVisibility() && !element.disabled && element.ariaDisabled !== 'true';
  const click = (element) => element.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, composed: true }));

  function type(field, value) {
    if (field.type === 'checkbox' || field.type === 'radio') {
      if (!field.checked) field.click();
      return;
    }
    field.focus();
    // React hides the element's own setter, and would take a value set through its own for no change.
    Reflect.set(Object.getPrototypeOf(field), 'value', value, field);
    for (const name of ['input', 'change']) field.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  }

  const functions = {
    async quiet(selector) {
      const began = now();
      await nextFrame(); // observers of size and visibility run with a frame
      do await sleep(Math.max(lastChange, began) + quietTime - now());
      while (now() - lastChange < quietTime && now() - began < MAX_QUIET_WAIT_MS);
      const text = pageText();
      return {
        blank: isBlank(text),
        loading: showsLoading(),
        size: pageSize(text),
        found: !selector || findAll(selector).length > 0,
      };
    },

    // skip runs the next timer now, and tells whether there was one.
    async skip() {
      const isAwaited = [...timers.values()].some((timer) => timer.delay > MAX_TIMER_MS) && (isBlank() || showsLoading());
      let next = null;
      for (const timer of timers.values()) {
        if (timer.skipsLeft > 0 && (isAwaited || timer.delay <= MAX_TIMER_MS) && (!next || timer.due < next.due)) next = timer;
      }
      if (!next || budget.skips === 0 || next.due - now() > budget.until + (isAwaited ? MAX_AWAITED_TIMER_MS : 0)) return false;
      budget.skips--;
      next.skipsLeft--;
      skipped = Math.max(skipped, next.due - now());
      try {
        next.run();
      } catch (error) {
        reportError(error);
      }
      await sleep(0); // for what the timer has put off to the next task
      return true;
    },

    // keepIfFullest remembers the DOM, as a press may replace what is there, and gives its size.
    keepIfFullest() {
      const size = pageSize();
      if (size > fullest.size) fullest = { size, html: serialize() };
      return size;
    },

    // press clicks the next element that may bring more, and tells whether there was one.
    press(selectors) {
      renewBudget();
      const size = pageSize();
      const last = lastPress;
      lastPress = null;
      if (last && size <= last.size) spent.add(last.element);
      if (last?.isRepeat && size < last.size && last.element.isConnected) { // a toggle, which is opened again
        click(last.element);
        return true;
      }
      for (const selector of selectors) {
        const usable = findAll(selector).filter((element) => isUsable(element) && !spent.has(element));
        const element = usable.find((element) => !pressed.has(element)) ?? usable[0];
        // A page may draw its button anew after each press, whether or not that brought more.
        const isRedrawn = last?.selector === selector && size <= last.size && !last.element.isConnected && usable.length === 1;
        if (element && isRedrawn) spent.add(element);
        if (element && !isRedrawn) {
          lastPress = { selector, element, size, isRepeat: pressed.has(element) };
          pressed.add(element);
          click(element);
          return true;
        }
      }
      return false;
    },

    // scroll goes to the end of the page and of each box that scrolls. It steps back first, so that the end comes
    // into view anew.
    async scroll() {
      renewBudget();
      const overflows = (element) => element.scrollHeight > element.clientHeight && /auto|scroll/.test(getComputedStyle(element).overflowY);
      const boxes = [document.scrollingElement, ...findAll('*').filter(overflows)].filter(Boolean);
      for (const screens of [2, 0]) {
        for (const box of boxes) box.scrollTo({ top: box.scrollHeight - screens * box.clientHeight, behavior: 'instant' });
        await nextFrame();
        await nextFrame();
      }
      document.dispatchEvent(new Event('scroll', { bubbles: true })); // a page that fits its window gets none
      return true;
    },

    snapshot(maxLength) {
      const html = pageSize() >= fullest.size ? serialize() : fullest.html;
      return html.length > maxLength ? { tooLong: true } : { html, url: location.href, thrown };
    },

    // fill types into the fields that are shown, and gives their names.
    fill(address, values) {
      if (location.origin !== new URL(address).origin) return [];
      const fields = findAll('input, textarea, select').filter((field) => field.type === 'hidden' || isUsable(field));
      return Object.keys(values).filter((name) => {
        const fits = (field) => field.type !== 'radio' || field.value === values[name];
        const field = fields.find((field) => field.name === name && fits(field)) ?? fields.find((field) => field.id === name);
        if (field) type(field, values[name]);
        lastField = field ?? lastField;
        return field;
      });
    },

    submit() {
      renewBudget();
      if (!lastField) return; // the page has sent the form by itself
      const form = lastField.form;
      const follows = (button) => lastField.compareDocumentPosition(button) & Node.DOCUMENT_POSITION_FOLLOWING;
      const submitter = form && [...form.elements].find((element) => element.type === 'submit' && isUsable(element));
      const buttons = [...(form ?? lastField.getRootNode()).querySelectorAll('button, input[type=button], input[type=submit], [role=button]')]
        .filter((button) => isUsable(button) && follows(button));
      const isLogin = (button) => /(log|sign) ?(in|on)|submit|continue|next/i.test(button.textContent + button.value);
      const button = submitter ?? buttons.find(isLogin) ?? buttons[0];
      if (button) button.click();
      else if (form) form.requestSubmit();
      else for (const name of ['keydown', 'keypress', 'keyup']) lastField.dispatchEvent(new KeyboardEvent(name, { key: 'Enter', keyCode: 13, bubbles: true }));
    },

    storage: () => ({ local: { ...localStorage }, session: { ...sessionStorage } }),

    restore(address, { local = {}, session = {} }) {
      if (!isFirstDocument || location.origin !== new URL(address).origin) return;
      Object.assign(localStorage, local);
      Object.assign(sessionStorage, session);
    },
  };
  Object.defineProperty(window, '__crawlplan', { value: functions });
})();
