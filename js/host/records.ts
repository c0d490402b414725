import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import type { Dsh, Json } from "./dsh";

/**
 * Small JSON documents under the Host's home, one file each. They are read from disk every
 * time, because the Hosts of two Python environments may share a home.
 */
export class Records {
  constructor(private readonly dsh: Dsh) {}

  read(collection: string[], key: string): Json | null {
    const path = this.path(collection, `${key}.json`);
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : null;
  }

  list(collection: string[]): Record<string, Json | null> {
    const folder = this.path(collection);
    const files = existsSync(folder) ? readdirSync(folder) : [];
    const names = files.filter((file) => file.endsWith(".json"));
    const keys = names.map((name) => decodeURIComponent(basename(name, ".json")));
    return Object.fromEntries(keys.map((key) => [key, this.read(collection, key)]));
  }

  write(collection: string[], key: string, value: object): Promise<void> {
    const path = this.path(collection, `${key}.json`);
    return this.dsh.writeFileAtomic(path, JSON.stringify(value), { mode: 0o600, dirMode: 0o700 });
  }

  private path(collection: string[], ...file: string[]): string {
    return this.dsh.dshHomePath("jupyter", "records", ...[...collection, ...file].map(encodeName));
  }
}

const encodeName = (name: string) => encodeURIComponent(name).replace(/^\./, "%2E");
