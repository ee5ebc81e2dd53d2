// What host.go gives the libraries.

export function toBytes(text: string, encoding?: string): ArrayBuffer;
export function toText(bytes: Uint8Array, encoding?: string): string;
export function checkCount<T>(items: T, bytesEach: number): T;
export function localZone(): string;
export function zoneAt(zone: string | undefined, millis: number): [offsetSeconds: number, abbreviation: string];
export function resolveURL(url: string, base: string): Record<"scheme" | "username" | "password" | "host" | "path" | "query" | "fragment", string>;

declare global {
  function setTimeout(callback: (...args: any[]) => void, delay?: number, ...args: any[]): object;
  const RED: { util: { compareObjects(a: unknown, b: unknown): boolean } };
}
