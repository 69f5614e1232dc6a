// Times as an entrant reads them: in their own zone, which is named.

const format = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "long" });

export const localTime = (milliseconds) => format.format(milliseconds);

/** The server writes the times in its sentences in UTC. */
export const inLocalTime = (text) =>
  text.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/g, (written, day, time) => {
    const moment = Date.parse(`${day}T${time}Z`);
    return Number.isNaN(moment) ? written : localTime(moment);
  });
