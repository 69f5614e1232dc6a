// A worker that ticks once a second. A hidden tab's own timers may wait for a minute.

setInterval(() => postMessage(null), 1000);
