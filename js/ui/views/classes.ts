export const classes = (...names: (string | false)[]): string => names.filter(Boolean).join(" ");
