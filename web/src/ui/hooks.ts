import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

/** A window under this width is a phone's. The style sheets have the same number. */
export const NARROW_PIXELS = 640;

/** An element's width in pixels, 0 until it is known. */
export function useWidth(): [RefObject<HTMLDivElement | null>, number] {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    if (!element.current) return;
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry.contentRect.width)));
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, width];
}

export function usePrefersDark(): boolean {
  const [query] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [isDark, setDark] = useState(query.matches);
  useEffect(() => {
    query.onchange = () => setDark(query.matches);
  }, [query]);
  return isDark;
}

export type Keys = Record<string, (event: KeyboardEvent) => void>;

/** On many keyboards a sign such as [ needs AltGr or Option, which arrive as Alt, or Ctrl and Alt. */
function isBrowserShortcut(event: KeyboardEvent): boolean {
  const isTypedSign = event.altKey && /^[^\w\s]$/.test(event.key);
  if (isTypedSign || event.getModifierState("AltGraph")) return event.metaKey;
  return event.ctrlKey || event.metaKey || event.altKey;
}

/** A handler for some keys. It leaves the others alone, and the browser's own shortcuts. */
export const onKeys = (keys: Keys) => (event: KeyboardEvent) => {
  if (isBrowserShortcut(event) || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  keys[event.key](event);
};

/** A variable of the style sheet, for a canvas. */
export const cssValue = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
