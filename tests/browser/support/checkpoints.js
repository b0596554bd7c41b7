import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { ROOT } from "./server.js";

/** A Llama that is small enough to add up by hand. */
export const TINY = {
  model_type: "llama",
  torch_dtype: "bfloat16",
  hidden_size: 512,
  intermediate_size: 1024,
  num_hidden_layers: 4,
  num_attention_heads: 8,
  num_key_value_heads: 2,
  vocab_size: 1000,
  max_position_embeddings: 8192,
  tie_word_embeddings: false,
};

/** Per layer: q and o, k and v, three MLP matrices and two norms. Then the table, the head and the last norm. */
export const TINY_PARAMETERS = 4 * (2 * 512 * 512 + 2 * 128 * 512 + 3 * 1024 * 512 + 2 * 512) + 2 * 1000 * 512 + 512;
/** Layers × K and V × heads × head size × 2 bytes. */
export const TINY_KV_PER_TOKEN = 4 * 2 * 2 * 64 * 2;

/** The names and shapes of a Llama's tensors. */
export function llamaTensors({ hidden_size: width, intermediate_size: inner, vocab_size: vocab, ...config }) {
  const kv = (width / config.num_attention_heads) * config.num_key_value_heads;
  const layer = Object.entries({
    "self_attn.q_proj": [width, width],
    "self_attn.k_proj": [kv, width],
    "self_attn.v_proj": [kv, width],
    "self_attn.o_proj": [width, width],
    "mlp.gate_proj": [inner, width],
    "mlp.up_proj": [inner, width],
    "mlp.down_proj": [width, inner],
    input_layernorm: [width],
    post_attention_layernorm: [width],
  });
  const layers = Array.from({ length: config.num_hidden_layers }, (_, index) =>
    layer.map(([name, shape]) => [`model.layers.${index}.${name}.weight`, shape]),
  );
  const outer = {
    "model.embed_tokens.weight": [vocab, width],
    "lm_head.weight": [vocab, width],
    "model.norm.weight": [width],
  };
  return [...layers.flat(), ...Object.entries(outer)];
}

export const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
export const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);

/** A file that starts with `head`, and whose remaining bytes up to `size` are zeros that are never stored. */
export const sparse = (head, size = Buffer.byteLength(head)) => ({ head: Buffer.from(head), size });

/** A safetensors file of float32 tensors, so that its sizes differ from those that a bf16 config implies. */
export function safetensors(tensors) {
  let end = 0;
  const entry = ([name, shape]) => [
    name,
    { dtype: "F32", shape, data_offsets: [end, (end += shape.reduce((a, b) => a * b, 4))] },
  ];
  const header = Buffer.from(JSON.stringify(Object.fromEntries(tensors.map(entry))));
  return sparse(Buffer.concat([u64(header.length), header]), 8 + header.length + end);
}

/** A checkpoint's files by name: its config, and its tensors dealt to so many indexed shards. */
export function checkpoint(config, shards, tensors = llamaTensors(config)) {
  const files = { "config.json": sparse(JSON.stringify(config)) };
  const weight_map = {};
  for (let shard = 0; shard < shards; shard++) {
    const name = `model-${String(shard + 1).padStart(5, "0")}-of-${String(shards).padStart(5, "0")}.safetensors`;
    const held = tensors.slice(
      Math.floor((tensors.length * shard) / shards),
      Math.floor((tensors.length * (shard + 1)) / shards),
    );
    files[name] = safetensors(held);
    for (const [tensor] of held) weight_map[tensor] = name;
  }
  return { ...files, "model.safetensors.index.json": sparse(JSON.stringify({ weight_map }, null, 2)) };
}

/** One of the project's GGUF headers, with a list of so many tokenizer merges put in front as real files have. */
export function gguf(name, merges = 0) {
  const header = readFileSync(join(ROOT, "tests/measured/gguf", name));
  const string = (text) => Buffer.concat([u64(text.length), Buffer.from(text)]);
  const [ARRAY, STRING] = [9, 8];
  const list = [
    string("tokenizer.extra.merges"),
    u32(ARRAY),
    u32(STRING),
    u64(merges),
    Buffer.alloc(20 * merges, string("twelve bytes")),
  ];
  const keys = header.readBigUInt64LE(16) + 1n;
  return sparse(Buffer.concat([header.subarray(0, 16), u64(keys), ...list, header.subarray(24)]), 2 ** 35);
}

/** Writes files into a new folder, and gives it with their paths and the way to remove them. */
export function writeFiles(files) {
  const folder = mkdtempSync(join(tmpdir(), "vramplan-"));
  const paths = Object.entries(files).map(([name, { head, size }]) => {
    writeFileSync(join(folder, name), head);
    truncateSync(join(folder, name), size);
    return join(folder, name);
  });
  return { folder, paths, remove: () => rmSync(folder, { recursive: true }) };
}
