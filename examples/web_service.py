"""Serve an agent with FastAPI. Requests share the model, and each has an agent of its own, so they run at once.

It needs fastapi and uvicorn. A caller's task makes the model run code here: keep it on loopback, or use a sandbox.
"""

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field
from smolagents import LogLevel, Model

from reflexion_agent import Budget, ModelError, ReflexionAgent, choose_model


class Question(BaseModel):
    task: str = Field(pattern=r"\S", max_length=2_000)
    max_words: int = Field(50, ge=1, le=1_000)


def make_app(model: Model) -> FastAPI:
    app = FastAPI()

    @app.post("/answer")
    async def answer(question: Question) -> dict[str, object]:
        agent = ReflexionAgent(
            [],
            model,
            success_criteria=f"At most {question.max_words} words.",
            max_trials=3,
            budget=Budget(calls=12, seconds=300),
            verbosity_level=LogLevel.OFF,
        )
        try:
            result = await agent.arun(question.task)
        except ModelError as error:
            raise HTTPException(502, "The model failed.") from error
        text = None if result.output is None else str(result.output)
        return {"success": result.success, "answer": text, "trials": result.trials, "error": result.error}

    return app


if __name__ == "__main__":
    import uvicorn

    uvicorn.run(make_app(choose_model()), host="127.0.0.1", port=8000)
