/** The user whose writes an audit pretends to judge. */
export const AUDITOR = { username: "gatehouse-audit", groups: [] };
