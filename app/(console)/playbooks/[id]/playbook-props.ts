import type { SearchParams } from "@/app/_lib/search-params";

export interface PlaybookProps {
  params: Promise<{ id: string }>;
  searchParams: SearchParams;
}
