// This gives a script its tools and its console. Its value is the function that the engine calls for each turn:
// first with the script, and then with each answer. messages.go describes the reports and the answers.
(() => {
  "use strict";
  const { report } = globalThis;
  delete globalThis.report;
  const { parse, stringify, rawJSON } = JSON;

  // An integer that a double cannot hold is a BigInt, and goes back into JSON with the same digits.
  BigInt.prototype.toJSON = function () {
    return rawJSON(String(this));
  };
  const exactly = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;

  const pending = new Map();
  let lastID = 0;

  function request(kind, text, value) {
    const error = new Error(); // made now, so that it has the line of the call
    return new Promise((resolve, reject) => {
      if (typeof text !== "string") throw new TypeError(`tools.${kind} takes a string first`);
      if (typeof value !== "object" || Array.isArray(value) || value instanceof Promise) {
        throw new TypeError(`the second argument of tools.${kind} must be an object`);
      }
      const id = ++lastID;
      report(stringify({ kind, id, text, value }), false);
      pending.set(id, { resolve, reject, error });
    });
  }

  function settle(answer) {
    const { resolve, reject, error } = pending.get(answer.id);
    pending.delete(answer.id);
    if ("value" in answer) {
      resolve(answer.value);
    } else {
      reject(Object.assign(error, { message: answer.message, outcome: answer.outcome }));
    }
  }

  function show(value) {
    try {
      return typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  function fail(thrown) {
    const line = /<eval>:(\d+)/.exec(thrown?.stack)?.[1] ?? 0;
    report(stringify({ kind: "throw", text: show(thrown), line: Number(line) }), true);
  }

  const finish = (value) => report(stringify({ kind: "return", value }), true);
  const log = (...values) => void report(stringify({ kind: "log", text: values.map(show).join(" ") }), true);

  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
  globalThis.tools = {
    call: (name, args) => request("call", name, args ?? {}),
    search: (query, options) => request("search", "", typeof query === "object" ? query : { ...options, query }),
    describe: (name) => request("describe", name, {}),
  };

  return (input, hasLongNumber) => {
    if (typeof input === "string") {
      settle(parse(input, hasLongNumber ? exactly : undefined));
    } else {
      input().then(finish).catch(fail);
    }
  };
})();
