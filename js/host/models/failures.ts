/** A failed call in the provider's own words, with a code that comes from its HTTP status. */

import type { Failure, Json } from "../dsh";

/** What we saw of the request that failed. */
export interface Refusal {
  /** None, if no response came. */
  status?: number;
  body?: string;
  retryAfter?: string | null;
  /** Why no response came. */
  cause?: { code?: string; message?: string };
}

const CODES: Record<number, string> = {
  401: "AUTH",
  402: "QUOTA",
  403: "FORBIDDEN",
  404: "NOT_FOUND",
  429: "RATE_LIMIT",
};
/** Providers' own codes for the causes that their statuses do not tell apart. */
const CAUSES: Record<string, string> = {
  insufficient_quota: "QUOTA",
  API_KEY_INVALID: "AUTH",
  context_length_exceeded: "CONTEXT_WINDOW_EXCEEDED",
  exceed_context_size_error: "CONTEXT_WINDOW_EXCEEDED",
};
/** OpenSSL's codes for a certificate that cannot be trusted. */
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;
const LONGEST_WORDS = 600;
const PART_OF_KEY = 12;

export function describeFailure(failure: Failure, refusal: Refusal, keys: string[]): Failure {
  const { status = failure.status, body = "", cause } = refusal;
  const error = errorIn(body);
  const details: Json[] = Array.isArray(error.details) ? error.details : [];
  const named = [error.code, error.type, ...details.map((detail) => detail?.reason)];
  const code =
    named.map((name) => CAUSES[String(name)]).find(Boolean) ??
    (UNTRUSTED.test(cause?.code ?? "") ? "CERTIFICATE" : undefined) ??
    CODES[status ?? 0] ??
    (failure.code === "CONTEXT_WINDOW_EXCEEDED" || !status ? failure.code : undefined) ??
    (Number(status) >= 500 ? "SERVER" : failure.code === "QUOTA" ? "QUOTA" : "INVALID_REQUEST");
  // OpenRouter puts the words of the provider behind it in `metadata`.
  const said = [error.message ?? error.detail, (error.metadata as Json | undefined)?.raw].filter(
    Boolean,
  );
  const words = said
    .map((each) => (typeof each === "string" ? each : JSON.stringify(each)))
    .join(": ");
  const text = words || cause?.message || body.replace(/<[^<>]*>/g, " ").trim() || failure.message;
  // Google gives the delay in the body, as "23s".
  const delay = refusal.retryAfter ?? details.find((detail) => detail?.retryDelay)?.retryDelay;
  const providerRetryAfterMs = Number.parseFloat(String(delay)) * 1000;
  return {
    ...failure,
    message: hideKeys(text, keys).replace(/\s+/g, " ").slice(0, LONGEST_WORDS).toWellFormed(),
    code,
    ...(status && { status }),
    ...(providerRetryAfterMs > 0 && { providerRetryAfterMs }),
  };
}

/** Providers repeat a key that they reject: whole, in part, or with stars for its middle. */
function hideKeys(text: string, keys: string[]): string {
  const secrets = keys.filter((key) => key.length >= 6);
  const whole = secrets.reduce(
    (hidden, key) => hidden.replaceAll(key, "[key]"),
    text.slice(0, 10_000),
  );
  return whole.replace(/[\w*+/=-]{8,}/g, (word) => {
    const ends = [word.slice(0, PART_OF_KEY), word.slice(-PART_OF_KEY)];
    const isPart =
      word.length >= PART_OF_KEY && secrets.some((key) => ends.some((end) => key.includes(end)));
    return isPart || word.includes("***") ? "[key]" : word;
  });
}

/** The error object of a body, which is `{error: {…}}`, `{error: "…"}`, bare, or in a list. */
function errorIn(body: string): Json {
  const [whole] = [parseJson(body)].flat() as (Json | undefined)[];
  const error = whole?.error ?? whole;
  return typeof error === "string" ? { message: error } : Object(error);
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
