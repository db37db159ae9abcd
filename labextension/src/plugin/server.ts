/** Requests to dxnb's server extension, dxnb/notebook/server. */

import { URLExt } from "@jupyterlab/coreutils";
import { ServerConnection } from "@jupyterlab/services";

const ABSENT =
  "The Jupyter server has not loaded dxnb. Install dxnb beside JupyterLab, and restart the server.";

export async function request(
  settings: ServerConnection.ISettings,
  endpoint: string,
  init: RequestInit = {},
): Promise<Response> {
  const response = await ServerConnection.makeRequest(
    URLExt.join(settings.baseUrl, "dxnb/") + endpoint,
    init,
    settings,
  );
  if (response.ok) return response;
  // Its own refusals are JSON. A server without it answers with a page.
  const refusal = (await response.json().catch(() => null)) as { message?: string } | null;
  throw new Error(refusal?.message ?? (response.status === 404 ? ABSENT : response.statusText));
}
