/** What host.go gives each library. */
declare const host: {
  toBytes(text: string, encoding?: string): ArrayBuffer;
  toText(bytes: Uint8Array, encoding?: string): string;
  load(library: string): any;
  localZone(): string;
  zoneAt(zone: string | undefined, millis: number): [offsetSeconds: number, abbreviation: string];
  resolveURL(url: string, base: string): Record<"scheme" | "username" | "password" | "host" | "path" | "query" | "fragment", string>;
};
