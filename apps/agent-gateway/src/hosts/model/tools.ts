import type { Json, JsonObject } from '#contracts';

export type ToolOutcome = { result: Json; error?: undefined } | { error: string; result?: undefined };

/** Something that a model can call. */
export interface ModelTool {
  description: string | undefined;
  inputSchema: JsonObject;
  /**
   * What the model should hear of is an outcome. What is thrown fails the attempt.
   * @param key The same in every turn of the task, so that the call is made once.
   */
  call(key: string, args: JsonObject): Promise<ToolOutcome>;
}

/** By the names that the model knows them by. */
export type ModelTools = Map<string, ModelTool>;
