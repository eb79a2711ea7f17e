export const CHANNEL_TYPES = { slack: "Slack-compatible", webhook: "Signed webhook", email: "Email" };
