/** Ends a run of the specs with one line of totals. A spec that can't run, and an error outside any test, count as failures. */
export default class TotalsReporter {
  onTestRunEnd(specs, strayErrors) {
    const count = (state) => specs.flatMap((spec) => [...spec.children.allTests(state)]).length;
    const brokenSuites = specs
      .flatMap((spec) => [spec, ...spec.children.allSuites()])
      .filter((suite) => suite.errors().length > 0);
    const failed = count('failed') + brokenSuites.length + strayErrors.length;
    const skipped = count('skipped');
    const line = `${count('passed')} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
    // After all that the runner itself prints.
    process.once('exit', () => console.log(line));
  }
}
