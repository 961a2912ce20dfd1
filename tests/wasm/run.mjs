// Runs the checks of `src/lib.rs`. The argument is the built module.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const vectors = new URL("../vectors/", import.meta.url);

/**
 * Calls a function in an instance of its own, since a panic leaves an instance unusable.
 * @param {string} name
 * @param {number} argument
 * @param {Uint8Array} input What the buffer holds at the start.
 * @returns {{ result: number | undefined, text: string }}
 */
function call(name, argument = 0, input = new Uint8Array()) {
  const { exports } = new WebAssembly.Instance(module, {});
  const address = exports.start();
  const buffer = () => Buffer.from(exports.memory.buffer, address);
  const text = () => buffer().toString("utf8", 0, buffer().indexOf(0));
  buffer().set(input);
  try {
    return { result: exports[name](argument), text: text() };
  } catch (cause) {
    throw new Error(text(), { cause });
  }
}

test("the core needs nothing from its host", () => {
  assert.deepEqual(WebAssembly.Module.imports(module), []);
});

test("every vector gets its verdict", () => {
  const names = readdirSync(vectors).filter((name) => name.endsWith(".json"));
  assert.ok(names.length > 0);
  for (const file of names.map((name) => readFileSync(new URL(name, vectors)))) {
    assert.equal(call("check_vectors", file.length, file).result, JSON.parse(file.toString()).cases.length);
  }
});

test("a signed request verifies", () => {
  assert.ok(call("check_signing").result > 50);
});

test("two instances do not give one key to items that have no id", () => {
  assert.notEqual(call("write_fresh_key", 1).text, call("write_fresh_key", 2).text);
});

test("a secret's variable or file is reported as missing", () => void call("check_secret_sources"));

test("the memory store works without a clock", () => void call("check_memory_store"));
