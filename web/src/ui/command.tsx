import { useEffect, useRef, useState } from "preact/hooks";

/** The command that prints the figures beside it. */
export function Command({ label, line }: { label: string; line: string }) {
  const text = useRef<HTMLElement>(null);
  const [isCopied, setCopied] = useState(false);
  useEffect(() => setCopied(false), [line]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(line);
      setCopied(true);
    } catch {
      // The browser withholds the clipboard, as from a page that came over plain HTTP.
      if (text.current) getSelection()?.selectAllChildren(text.current);
    }
  };
  return (
    <p class="command" data-for={label}>
      <span>{label}</span>
      <code ref={text} title={line}>
        {line}
      </code>
      <button type="button" class="link" onClick={copy}>
        {isCopied ? "Copied" : "Copy"}
      </button>
    </p>
  );
}
