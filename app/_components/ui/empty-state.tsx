import { Inbox, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

interface EmptyStateProps {
  icon?: LucideIcon;
  title: string;
  action?: ReactNode;
  /** What to do next. */
  children?: ReactNode;
}

export function EmptyState({ icon: Icon = Inbox, title, action, children }: EmptyStateProps): ReactNode {
  return (
    <div
      data-frame
      className="flex flex-col items-center gap-1 rounded-lg border border-dashed px-6 py-12 text-center"
    >
      <span className="mb-2 grid size-10 place-items-center rounded-lg border bg-muted text-muted-foreground">
        <Icon aria-hidden className="size-5" />
      </span>
      <h2 className="font-semibold">{title}</h2>
      {children && <div className="w-full max-w-md text-muted-foreground">{children}</div>}
      {action && <div className="mt-3 flex flex-wrap justify-center gap-2">{action}</div>}
    </div>
  );
}
