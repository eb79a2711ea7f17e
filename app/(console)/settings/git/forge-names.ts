import type { Forge } from "@/lib/git/credentials";

export const FORGE_NAMES: Record<Forge, string> = {
  github: "GitHub",
  gitlab: "GitLab",
  gitea: "Gitea or Forgejo",
  plain: "Plain git",
};
