import type { ReactNode } from "react";
import { Logo } from "@/app/_components/shell/logo";

export default function EntryLayout({ children }: { children: ReactNode }): ReactNode {
  return (
    <main className="flex min-h-dvh flex-col items-center gap-6 bg-sidebar px-4 pt-[14vh] pb-8">
      <Logo />
      <div className="flex w-full max-w-sm flex-col gap-5 rounded-xl border bg-card p-6 shadow-sm">
        {children}
      </div>
    </main>
  );
}
