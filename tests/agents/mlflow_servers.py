"""Small agents on MLflow's real servers. Run as a script: a server's name, a socket, a folder."""

import json
import os
import socket
import sys

# MLflow reads these when it is imported, and would otherwise call out.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", MLFLOW_MODEL_CATALOG_URI="")

import mlflow
import uvicorn
from mlflow.pyfunc import ChatAgent, ChatModel, ResponsesAgent
from mlflow.types.agent import ChatAgentChunk, ChatAgentMessage, ChatAgentResponse
from mlflow.types.llm import ChatCompletionChunk, ChatCompletionResponse
from mlflow.types.responses import ResponsesAgentResponse, ResponsesAgentStreamEvent

LIFETIME = 300  # The server stops by itself if the tests die.


def echo(messages, custom_inputs):
    texts = [each["content"] for each in messages if "content" in each]
    if texts[-1] == "fail":
        raise ValueError("a private detail")
    return json.dumps({"texts": texts, "custom": custom_inputs})


def output(request):
    items = [item.model_dump(exclude_none=True) for item in request.input]
    if items[-1].get("content") == "send":
        return [
            {
                "type": "mcp_approval_request",
                "id": "a1",
                "name": "mail",
                "arguments": "{}",
                "server_label": "s",
            }
        ]
    text = f"Sent: {items[-1]['approve']}" if "approve" in items[-1] else echo(items, request.custom_inputs)
    return [
        ResponsesAgent.create_function_call_item("f1", "c1", "clock", "{}"),
        ResponsesAgent.create_function_call_output_item("c1", "12:00"),
        ResponsesAgent.create_text_output_item(text, "m1"),
    ]


def events(request):
    for item in output(request):
        if item["type"] == "message":
            yield ResponsesAgentStreamEvent(**ResponsesAgent.create_text_delta("A draft", "m1"))
        yield ResponsesAgentStreamEvent(type="response.output_item.done", item=item)


class Responder(ResponsesAgent):
    def predict(self, request):
        return ResponsesAgentResponse(output=output(request))

    def predict_stream(self, request):
        yield from events(request)


class Chatter(ChatAgent):
    def predict(self, messages, context=None, custom_inputs=None):
        text = echo([each.model_dump() for each in messages], custom_inputs)
        return ChatAgentResponse(messages=[ChatAgentMessage(role="assistant", content=text, id="m1")])

    def predict_stream(self, messages, context=None, custom_inputs=None):
        for letter in echo([each.model_dump() for each in messages], custom_inputs):
            yield ChatAgentChunk(delta=ChatAgentMessage(role="assistant", content=letter, id="m1"))


class Completer(ChatModel):
    def predict(self, context, messages, params):
        text = echo([each.to_dict() for each in messages], params.custom_inputs)
        return ChatCompletionResponse.from_dict(
            {"choices": [{"message": {"role": "assistant", "content": text}}]}
        )

    def predict_stream(self, context, messages, params):
        for letter in echo([each.to_dict() for each in messages], params.custom_inputs):
            yield ChatCompletionChunk.from_dict({"choices": [{"delta": {"content": letter}}]})


def agent_server(streams):
    from mlflow.genai.agent_server import AgentServer, invoke, stream

    @invoke()
    async def whole(request):
        return ResponsesAgentResponse(output=output(request))

    async def streamed(request):
        for event in events(request):
            yield event

    if streams:
        stream()(streamed)
    return AgentServer("ResponsesAgent").app


def model_server(folder):
    """Put MLflow's scoring server under the hosted paths, which it lacks, as it lacks streaming."""
    from fastapi import FastAPI, Request
    from fastapi.responses import StreamingResponse
    from mlflow.pyfunc import scoring_server

    tasks = {"responses": "agent/v1/responses", "agent": "agent/v2/chat", "model": "agent/v1/chat"}
    app, models = FastAPI(), {}

    @app.get("/api/2.0/serving-endpoints/{name}")
    def record(name: str):
        interface, _, how = name.partition("-")
        return {} if how == "untold" else {"task": tasks[interface]}

    @app.post("/serving-endpoints/{interface}-streamed/invocations")
    async def stream(interface: str, request: Request):
        chunks = models[interface].predict_stream(await request.json())
        frames = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]
        return StreamingResponse(iter([*frames, "data: [DONE]\n\n"]), media_type="text/event-stream")

    for interface, model in {"responses": Responder(), "agent": Chatter(), "model": Completer()}.items():
        mlflow.pyfunc.save_model(f"{folder}/{interface}", python_model=model, pip_requirements=[])
        models[interface] = mlflow.pyfunc.load_model(f"{folder}/{interface}")
        for how in ("whole", "untold"):
            app.mount(f"/serving-endpoints/{interface}-{how}", scoring_server.init(models[interface]))
    return app


if __name__ == "__main__":
    import signal

    signal.alarm(LIFETIME)
    name, descriptor, folder = sys.argv[1:]
    os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"
    mlflow.set_tracking_uri(f"file://{folder}/traces")
    if name != "streamed":
        mlflow.tracing.disable()
    app = model_server(folder) if name == "serving" else agent_server(streams=name == "streamed")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([socket.socket(fileno=int(descriptor))])
