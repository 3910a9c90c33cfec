/** The package has types, but its `exports` hide them. */
declare module 'cephes' {
  const cephes: {
    compiled: Promise<void>;
    /** The regularised incomplete beta function, and its inverse. */
    incbet: (a: number, b: number, x: number) => number;
    incbi: (a: number, b: number, y: number) => number;
  };
  export default cephes;
}
