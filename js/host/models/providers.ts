/** What setting up a provider needs of the Host: its stored keys, its network and its trust. */

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import tls from "node:tls";
import type { Dsh } from "../dsh";
import type { ServerRequest, ServerResponse } from "../protocol.generated";
import { describeFailure, parseJson, type Refusal } from "./failures";

type Settings = Record<string, string>;

const recordKey = (provider: string) => `llm-pi-ai/${provider}`;

export class Providers {
  /** Node has read this one by itself. */
  private readonly trusted = new Set([process.env.NODE_EXTRA_CA_CERTS]);

  constructor(private readonly dsh: Dsh) {}

  /** What is not given stays as it is stored, and what is given empty is deleted. */
  async storeCredential(provider: string, key: string | null, settings: Settings): Promise<void> {
    await this.dsh.ctx.credentials.modifyRecord(recordKey(provider), async (stored) => {
      const kept = key ?? stored?.key;
      const env = Object.entries({ ...stored?.env, ...settings }).filter(([, value]) => value);
      return { kind: "api-key", ...(kept && { key: kept }), env: Object.fromEntries(env) };
    });
  }

  deleteCredential(provider: string): Promise<void> {
    return this.dsh.ctx.credentials.deleteRecord(recordKey(provider));
  }

  async secretsOf(provider: string): Promise<string[]> {
    const { key = "", env = {} } =
      (await this.dsh.ctx.credentials.readRecord(recordKey(provider))) ?? {};
    return [
      key,
      ...Object.entries(env).flatMap(([name, value]) => (/KEY|TOKEN/.test(name) ? value : [])),
    ];
  }

  async hasKey(reference: string, digest: string): Promise<boolean> {
    const key = await this.dsh.ctx.credentials.resolve(reference);
    return key !== undefined && createHash("sha256").update(key.value).digest("hex") === digest;
  }

  /** Trust the certificate authorities in these PEM files too. */
  trust(files: string[]): void {
    const { getCACertificates, setDefaultCACertificates } = tls as unknown as NewerTls;
    for (const file of files.filter((each) => !this.trusted.has(each))) {
      const added = readFileSync(file, "latin1").match(
        /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
      );
      setDefaultCACertificates([...getCACertificates("default"), ...(added ?? [])]);
      this.trusted.add(file);
    }
  }

  /** Ask a server about its models. It is done from here, since a stored key stays in the Host. */
  async request(
    { url, body, seconds, ...given }: ServerRequest,
    signal: AbortSignal,
  ): Promise<ServerResponse> {
    const key =
      given.key ??
      (given.storedKey && (await this.dsh.ctx.credentials.resolve(given.storedKey))?.value);
    const azure = new URL(url).searchParams.has("api-version");
    let refusal: Refusal;
    let code = "TRANSPORT";
    try {
      const response = await fetch(url, {
        method: body ? "POST" : "GET",
        body: body && JSON.stringify(body),
        headers: {
          "content-type": "application/json",
          ...(key && { authorization: `Bearer ${key}` }),
          ...(key && azure && { "api-key": key }),
        },
        signal: AbortSignal.any([signal, AbortSignal.timeout(seconds * 1000)]),
      });
      const text = await response.text();
      if (response.ok)
        return { status: response.status, json: parseJson(text) ?? null, code: "", words: "" };
      refusal = { status: response.status, body: text };
    } catch (error) {
      const { name, message, cause } = error as Error;
      if (name === "TimeoutError") code = "TIMEOUT";
      refusal = { cause: (cause as Refusal["cause"]) ?? { message } };
    }
    const failure = describeFailure({ code, message: "" }, refusal, [key || ""]);
    return { status: refusal.status ?? 0, json: null, code: failure.code, words: failure.message };
  }
}

/** The Host's Node has these, and the types of the Node that we build with do not. */
interface NewerTls {
  getCACertificates(kind: "default"): string[];
  setDefaultCACertificates(certificates: string[]): void;
}
