"use client";

import { Tooltip as Radix } from "radix-ui";
import type { ReactNode } from "react";

/** The child must be one element. With no content there is no tooltip. */
export function Tooltip({ content, children }: { content?: ReactNode; children: ReactNode }): ReactNode {
  if (!content) return children;
  return (
    <Radix.Root>
      <Radix.Trigger asChild>{children}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          sideOffset={6}
          collisionPadding={8}
          className="z-50 max-w-xs rounded-md bg-foreground px-2 py-1 text-xs text-background shadow-md"
        >
          {content}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
