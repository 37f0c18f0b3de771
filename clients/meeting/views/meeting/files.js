// The server writes every file, and puts a transcript's words under names, as `streamid label` does.

import { request } from "../../common/api.js";

const PATIENCE_SECONDS = 70;

export const stemOf = ({ file }) => file?.replace(/(?<=.)\.[^.]*$/, "") ?? "meeting";

export const bodyOf = (meeting, format, transcript = meeting.transcript) =>
  ({ format, turns: meeting.minutes.records, transcript_base64: transcript?.base64, recording: stemOf(meeting) });

/** Gives a blob, or for the format `json` the answer. */
export const write = (json) =>
  request("POST", "v1/transcript", { scope: "identify", json, blob: json.format !== "json", seconds: PATIENCE_SECONDS });
