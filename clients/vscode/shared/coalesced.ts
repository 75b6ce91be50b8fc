/** Runs a refresh once at a time: calls made meanwhile become one more run. */
export function coalesced(refresh: () => Promise<void>): () => void {
  let asked = 0;
  let running = false;
  async function run(): Promise<void> {
    running = true;
    try {
      for (let done = 0; done < asked;) {
        done = asked;
        await refresh();
      }
    } finally {
      running = false;
    }
  }
  return () => {
    asked += 1;
    if (!running) void run();
  };
}
