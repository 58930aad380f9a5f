export const BaselineView = (_: { baseline: never }) => null;
