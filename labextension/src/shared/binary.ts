/** The arrays that Python sends as bytes. */

export function bytes(view: DataView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** A table of little-endian float64 values, row by row. */
export function rows(view: DataView, columns: number): number[][] {
  return Array.from({ length: view.byteLength / 8 / columns }, (_, row) =>
    Array.from({ length: columns }, (_, column) => view.getFloat64(8 * (row * columns + column), true)),
  );
}

/** Values of 1, 2 or 8 bits each, the first in a byte's highest bits. */
export function unpack(view: DataView, bits: number): Uint8Array {
  const packed = bytes(view);
  if (bits === 8) return packed;
  const values = new Uint8Array((packed.length * 8) / bits);
  for (let index = 0; index < values.length; index++) {
    const at = index * bits;
    values[index] = ((packed[at >> 3] ?? 0) >> (8 - bits - (at & 7))) & ((1 << bits) - 1);
  }
  return values;
}

export function pngUrl(view: DataView): string {
  return dataUrl(view, "image/png");
}

export function dataUrl(view: DataView, type: string): string {
  return `data:${type};base64,${btoa(Array.from(bytes(view), (byte) => String.fromCharCode(byte)).join(""))}`;
}

/** A message with its bytes put back in place of each `{"$buffer": n}`. dxnb/notebook/codec.py is the other end. */
export function withBuffers(part: unknown, buffers: readonly (ArrayBuffer | ArrayBufferView)[]): unknown {
  if (Array.isArray(part)) return part.map((item) => withBuffers(item, buffers));
  if (typeof part !== "object" || part === null) return part;
  const buffer = "$buffer" in part ? buffers[Number(part.$buffer)] : undefined;
  if (ArrayBuffer.isView(buffer)) return new DataView(buffer.buffer, buffer.byteOffset, buffer.byteLength);
  if (buffer) return new DataView(buffer);
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, withBuffers(value, buffers)]));
}

/** A message that came by HTTP: its JSON and then each buffer, every one after its length. */
export function unframed(body: ArrayBuffer): unknown {
  const [whole, parts] = [new DataView(body), [] as DataView[]];
  for (let at = 0; at < body.byteLength; at += 4 + whole.getUint32(at, true)) {
    parts.push(new DataView(body, at + 4, whole.getUint32(at, true)));
  }
  return withBuffers(JSON.parse(new TextDecoder().decode(parts[0])), parts.slice(1));
}
