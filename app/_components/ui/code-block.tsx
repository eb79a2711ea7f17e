import type { ComponentProps, ReactNode } from "react";
import { cn } from "./cn";
import { CopyButton } from "./copy-button";

export function Code({ className, ...rest }: ComponentProps<"code">): ReactNode {
  return (
    <code
      {...rest}
      className={cn("rounded bg-muted-foreground/10 px-1 py-px font-mono text-xs", className)}
    />
  );
}

/** `className` styles the text, as in `max-h-none`. */
export function CodeBlock({
  code,
  wrap,
  className,
}: {
  code: string;
  wrap?: boolean;
  className?: string;
}): ReactNode {
  return (
    <div data-frame className="relative min-w-0 rounded-lg border bg-muted/60 text-left text-foreground">
      <pre
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll long code
        tabIndex={0}
        className={cn(
          "max-h-96 overflow-auto p-3 pr-11 font-mono text-xs leading-5",
          wrap && "whitespace-pre-wrap wrap-anywhere",
          className,
        )}
      >
        {code}
      </pre>
      <CopyButton text={code} className="absolute top-2 right-2 bg-muted" />
    </div>
  );
}
