/** A run's TTL, which stands still while a person is needed, and under a freeze. */
export class PausableTtl {
  private readonly causes = new Set<string>();
  private pausedAtMs = 0;

  constructor(private expiresAtMs: number) {}

  get deadlineMs(): number {
    return this.causes.size > 0 ? Infinity : this.expiresAtMs;
  }

  pause(cause: string, isPaused: boolean, atMs: number): void {
    if (isPaused && this.causes.size === 0) this.pausedAtMs = atMs;
    if (isPaused) this.causes.add(cause);
    else if (this.causes.delete(cause) && this.causes.size === 0) this.expiresAtMs += atMs - this.pausedAtMs;
  }
}
